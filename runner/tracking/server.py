"""The process behind `critsweep ui`: MLflow's pages and API, for those who hold the token."""

import json
import logging
import os
import secrets
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from typing import Any

from werkzeug import Request, Response
from werkzeug.serving import make_server
from werkzeug.utils import redirect

from critsweep.runner.tracking.address import ENVIRONMENT

_SETTINGS = {
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",  # it logs a false error for each figure shown
    "MLFLOW_MODEL_CATALOG_URI": "",  # which it would download
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",  # a run may replace the database meanwhile
}
# The page offers the Assistant on any loopback address, and opens it on the first visit.
_NO_ASSISTANT = """<style>[data-assistant-ui] {display: none !important}</style><script>
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] = true;
localStorage["mlflow.assistant.panelOpen_v1"] = false;
</script></head>"""
_REFUSAL = """Open the link that `critsweep ui` printed, with its token.
An MLflow client needs that token in MLFLOW_TRACKING_TOKEN.
"""


def guarded(app: Callable[..., Any], token: str, page: str) -> Callable[..., Any]:
    """`app`, for a request with the token in its link, its cookie or its Authorization header."""

    def is_token(offered: str | None) -> bool:
        return secrets.compare_digest((offered or "").encode(), token.encode())

    @Request.application
    def answer(request: Request) -> Any:
        # Browsers share a host's cookies among its ports. So each UI's cookie is named for the
        # port that the browser sees, and is not honoured for a page from another port.
        cookie = f"critsweep-{request.host.partition(':')[2]}"
        if is_token(request.args.get("token")):
            response = redirect(f"/{page}")
            response.set_cookie(cookie, token, httponly=True, samesite="Lax")
            return response
        own_page = request.origin in (None, f"http://{request.host}")
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if own_page and (is_token(request.cookies.get(cookie)) or is_token(bearer)):
            return app
        return Response(_REFUSAL, 403)

    return answer


def serve(listener: int, token: str, store: str, artifacts: str, page: str, scratch: str) -> None:
    Thread(target=_end_with_the_command, args=[scratch], daemon=True).start()
    os.environ.update(ENVIRONMENT | _SETTINGS)
    # Only the Flask app. The Assistant, which runs commands, is in the FastAPI app around it.
    from mlflow.server import app, handlers, security

    index = Path(app.static_folder, "index.html").read_text(encoding="utf-8")
    app.view_functions["serve"] = lambda: index.replace("</head>", _NO_ASSISTANT)
    security.init_security_middleware(app)
    handlers.initialize_backend_stores(store, store, artifacts)
    logging.getLogger("werkzeug").disabled = True  # it would log the token with each link
    server = make_server("127.0.0.1", 0, guarded(app, token, page), threaded=True, fd=listener)
    print("ready", flush=True)
    server.serve_forever()


def _end_with_the_command(scratch: str) -> None:
    os.read(0, 1)  # the system closes the pipe however the command ends
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    serve(**json.loads(sys.stdin.readline()))
