"""The long, dull outputs that fill real sessions. A script names one as `{bulk:NAME}`."""

from collections.abc import Callable
from random import Random

_GOODS = ("Copy paper A4", "Toner black", "Desk lamp", "Cable ties", "Label roll", "茉莉花茶 250g", "Stapler", "订书钉")
_SUITES = ("money", "invoice", "tax", "export", "credit_notes", "statements")
_CASES = ("single_line", "many_lines", "zero_rate", "reduced_rate", "discount", "refund", "large_quantity")


def _invoice_lines() -> str:
    draw = Random(1).random  # the one method whose sequence Python keeps stable
    rows = ["invoice,issued,customer,sku,description,quantity,unit_price,tax_rate,currency"]
    for line in range(180 * 7):
        good, invoice = int(draw() * len(_GOODS)), line // 7
        rows.append(
            f"INV-{2400 + invoice},2026-03-{1 + invoice // 6:02},CUST-{10400 + invoice * 53 % 97},"
            f"SKU-{110 + good * 37},{_GOODS[good]},{1 + int(draw() * 40)},"
            f"{0.2 + draw() * 90:.3f},{'0.07' if good == 5 else '0.19'},EUR"
        )
    return "\n".join(rows)


def _reconciliation(step: int) -> str:
    """Every `step`th invoice is a few cents out; none if `step` is 0."""
    draw = Random(2).random
    rows = [f"{'invoice':<10}{'ours':>12}{'ledger':>12}{'difference':>12}  status"]
    for index in range(180):
        amount, cents = 400 + draw() * 9000, 1 + int(draw() * 3)
        gap = cents / 100 if step and index % step == 0 else 0
        rows.append(f"INV-{2400 + index:<6}{amount - gap:>12.2f}{amount:>12.2f}{-gap:>12.2f}  {'OFF' if gap else 'ok'}")
    return "\n".join(rows)


def _test_run(failing: int) -> str:
    names = [
        f"tests/test_{suite}.py::test_{case}[{currency}]"
        for suite in _SUITES
        for case in _CASES
        for currency in ("EUR", "USD", "GBP", "CNY", "CHF", "SEK", "PLN", "SGD")
    ]
    failed = [name for name in names if "export" in name and "EUR" in name][:failing]
    return "\n".join(
        f"{name:<66} {'FAILED' if name in failed else 'PASSED'} [{100 * number // len(names):>3}%]"
        for number, name in enumerate(names, 1)
    )


BULK: dict[str, Callable[[], str]] = {
    "invoice-lines": _invoice_lines,
    "reconciliation-before": lambda: _reconciliation(4),
    "reconciliation-after": lambda: _reconciliation(0),
    "tests-passing": lambda: _test_run(0),
    "tests-failing": lambda: _test_run(2),
}
