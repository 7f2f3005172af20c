summary: A React Native app, with Expo
folder: mobile
setup: npm ci --ignore-scripts
gates:
  types: npx --no -- tsc
  test: npx --no -- jest
  bundle: EXPO_OFFLINE=1 npx --no -- expo export --platform android
limits: The gates check the JavaScript and bundle it. They build no Android package, and a Linux sandbox cannot build for iOS.
rules: |
  - `{{folder}}/` is an Expo app. Add a package with `EXPO_OFFLINE=1 npx expo install`, which picks a version that fits.
  - Do not commit `ios/` or `android/`: native settings go in `app.json`.
  - No device or simulator runs here. Say in your report what a person should try on one.
title: Scaffold the React Native app
scaffold: |
  export EXPO_OFFLINE=1
  npx --yes create-expo-app@latest {{folder}} --yes --template blank-typescript
  cd {{folder}}
  npx expo install jest-expo jest @types/jest -- --save-dev
  npm pkg set jest.preset=jest-expo
finish: |
  - Add a Jest test of the first screen, with `@testing-library/react-native`.
  - Add `"types": ["jest"]` to the compiler options in `tsconfig.json`.
