"""Prints the milliseconds that the real DSH takes to resume SESSION, once another session has warmed it up."""

import socket
import sys
import time

from deepseek_harness import DeepSeekHarness  # type: ignore[import-untyped]

home, warm_up, session = sys.argv[1:]
with socket.socket() as no_model:  # resuming asks no model; a port that takes no calls makes sure
    no_model.bind(("127.0.0.1", 0))
    with DeepSeekHarness(
        dsh_home=home,
        model="deepseek-flash",
        base_url=f"http://127.0.0.1:{no_model.getsockname()[1]}",
        api_key="unused",
        env={"DSH_TELEMETRY_DISABLED": "1"},
        request_timeout_seconds=600,
        shutdown_timeout_seconds=60,
    ) as dsh:
        dsh.resume_session(warm_up)
        start = time.perf_counter()
        dsh.resume_session(session)
        print((time.perf_counter() - start) * 1000)
