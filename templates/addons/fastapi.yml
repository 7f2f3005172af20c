summary: A FastAPI service, with uv
folder: api
toolchains: [python, uv]
setup: uv sync --locked --no-install-project
gates:
  lint: uv run --locked ruff check .
  test: uv run --locked python -m pytest
rules: |
  - `{{folder}}/` is a FastAPI service. Add a dependency with `uv add`, and commit `uv.lock`.
  - Each route declares Pydantic models for what it takes and returns, and has a test through `TestClient`.
  - An `async def` route never blocks. Settings come from the environment, and tests need no outside service.
title: Scaffold the FastAPI service
scaffold: |
  uv init --app --vcs none --no-workspace --no-pin-python {{folder}}
  cd {{folder}}
  uv add fastapi uvicorn
  uv add --dev pytest httpx ruff
finish: |
  - Replace the generated example with an app whose `GET /health` answers `{"status": "ok"}`, and test that.
  - Add a `.gitignore` for `.venv/` and `__pycache__/`.
