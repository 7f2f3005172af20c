summary: A Next.js web app
folder: web
setup: npm ci --ignore-scripts
gates:
  lint: npx --no -- eslint .
  build: npx --no -- next build
  test: npx --no -- vitest run
rules: |
  - `{{folder}}/` is a Next.js app with the App Router. A component stays on the server unless it needs state or events.
  - A variable that starts with `NEXT_PUBLIC_` is sent to browsers, so it never holds a secret.
  - The build has no network: use `next/font/local`, not `next/font/google`, and fetch nothing while prerendering.
title: Scaffold the Next.js app
scaffold: |
  npx --yes create-next-app@latest {{folder}} --yes --empty --ts --eslint --app --no-tailwind --use-npm --disable-git
  cd {{folder}}
  npm install --save-dev vitest
finish: |
  - Add a Vitest test that renders the home page with `react-dom/server` and checks its text.
