summary: A TypeScript client that is generated from an OpenAPI description
folder: clients
setup: npm ci --ignore-scripts
gates:
  lint: REDOCLY_TELEMETRY=off npx --no -- redocly lint openapi.yaml
  # Red when the committed types are not what the description gives.
  current: npx --no -- openapi-typescript openapi.yaml --output schema.d.ts --check
  types: npx --no -- tsc
rules: |
  - `{{folder}}/openapi.yaml` describes the API. Change it in the same commit as the API, and break no existing caller.
  - Never edit `{{folder}}/schema.d.ts`. Run `npx openapi-typescript openapi.yaml --output schema.d.ts` there.
title: Scaffold the OpenAPI client
scaffold: |
  mkdir {{folder}}
  cd {{folder}}
  npm init --yes
  npm install openapi-fetch
  npm install --save-dev openapi-typescript typescript@5 @redocly/cli
  npx tsc --init --noEmit --module preserve --moduleResolution bundler
finish: |
  - Write `openapi.yaml` from the API in this repository. If there is none yet, describe `GET /health`.
  - Run `npx openapi-typescript openapi.yaml --output schema.d.ts`, and export a typed client from `index.ts`.
  - Add a `.gitignore` for `node_modules/`.
