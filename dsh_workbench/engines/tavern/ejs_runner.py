"""Runs the JavaScript on standard input, and prints its `result`. A process of its own can be killed if it hangs."""

import faulthandler
import json
import sys

if __name__ == "__main__":
    import quickjs

    context = quickjs.Context()
    program = sys.stdin.buffer.read().decode()
    context.set_memory_limit((16 << 20) + 4 * len(program))
    context.set_max_stack_size(256 << 10)
    context.set_time_limit(0.075)
    # QuickJS cannot interrupt every built-in function. Both clocks start only now, as starting Python can take seconds.
    faulthandler.dump_traceback_later(2, exit=True)
    try:
        context.eval(program)
        while context.execute_pending_job():
            pass
        sys.stdout.buffer.write((context.get("result") or "{}").encode())
    except quickjs.JSException as error:
        print(json.dumps({"error": str(error)}))
