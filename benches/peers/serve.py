"""Python's contenders, which take their turns through a pipe.

Each line of standard input is a JSON request, and gets one line of JSON back:

- {"case": NAME, "arrays": [[path, dtype, shape], ...], "sizes": [...]} loads a case. The answer maps each
  contender to null, or to why it is missing.
- {"peer": NAME, "calls": N} runs one that many times, to completion.
- {"peer": NAME, "save": PATH, "count": N} writes the first N values of its result.
"""

import json
import os
import sys
from typing import Any

import cpu
import gpu
import numpy as np
import package
import pipelines
import search
from contender import Contender


def load(request: dict[str, Any]) -> tuple[dict[str, Contender], dict[str, str | None]]:
    arrays = [np.fromfile(path, dtype=dtype).reshape(shape) for path, dtype, shape in request["arrays"]]
    contenders: dict[str, Contender] = {}
    answer: dict[str, str | None] = {}
    for name, make in (cpu.CASES | gpu.CASES | package.CASES | pipelines.CASES | search.CASES)[request["case"]].items():
        try:
            contenders[name], answer[name] = make(*arrays, *request["sizes"]), None
        except ImportError as missing:
            answer[name] = str(missing)
    return contenders, answer


def main() -> None:
    # JAX would take most of the GPU's memory for itself.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    contenders: dict[str, Contender] = {}
    for line in sys.stdin:
        request, answer = json.loads(line), None
        if "case" in request:
            contenders.clear()
            gpu.release_memory()
            contenders, answer = load(request)
        elif "save" in request:
            contender = contenders[request["peer"]]
            with contender.scope():
                contender.to_host(contender.run()).reshape(-1)[: request["count"]].tofile(request["save"])
        else:
            contender = contenders[request["peer"]]
            with contender.scope():
                # As in Rust, each result is dropped before the next call.
                for _ in range(request["calls"] - 1):
                    contender.run()
                result = contender.run()
            contender.wait(result)
            del result
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
