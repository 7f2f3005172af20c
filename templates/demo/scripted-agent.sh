#!/usr/bin/env bash
# The demo's stand-in for a coding agent. It plays one fixed part for each ticket and step, mistakes included.
# Provider: none
set -euo pipefail

report() { echo "$1" >"$AGENT_REPORT"; }

finish() {
  git add -A
  git commit -qm "$1"
  report "{\"status\": \"done\", \"summary\": \"$1.\"${2:+, $2}}"
}

# Arguments: the test's name, the module, its export, and an assertion.
add_test() {
  printf '%s\n' 'import assert from "node:assert/strict";' 'import test from "node:test";' \
    "import { $3 } from \"../src/$2.js\";" '' "test(\"$1\", () => assert.$4);" >"test/${1// /-}.test.js"
}

replace() {
  local from=$1 to=$2
  shift 2
  node -e 'const [from, to, ...files] = process.argv.slice(1), fs = require("fs");
    for (const file of files) fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace(new RegExp(from, "g"), to));' "$from" "$to" "$@"
}

case $AGENT_STEP:$AGENT_TICKET in
  implement:1)
    add_test discount discount discount 'equal(discount(1000, 10), 900)'
    echo 'export const discount = (cents, percent) => Math.round((cents * (100 - percent)) / 100);' >src/discount.js
    finish "Add discount" '"changelog": ["Prices can be discounted by a percentage."]'
    ;;
  implement:2)
    add_test coupon coupons redeem 'equal(redeem(1000, "WELCOME"), 900)'
    printf '%s\n' 'import { discount } from "./discount.js";' '' \
      'export const redeem = (cents, code) => discount(cents, code === "WELCOME" ? 10 : 0);' >src/coupons.js
    finish "Add coupons" '"changelog": ["The coupon WELCOME takes 10% off."],
      "followups": [{"title": "Let coupons expire", "body": "WELCOME is good for ever."}]'
    ;;
  implement:3) # It forgets to round, and the gate catches that.
    add_test tax tax withTax 'equal(withTax(999, 8), 1079)'
    echo 'export const withTax = (cents, percent) => (cents * (100 + percent)) / 100;' >src/tax.js
    finish "Add sales tax" '"changelog": ["Sales tax can be added to a price."]'
    ;;
  repair:3)
    replace '=> (.*);' "=> Math.round(\$1);" src/tax.js
    finish "Round tax to whole cents"
    ;;
  implement:4) # It misses a criterion, and the review catches that.
    add_test price price parsePrice 'equal(parsePrice("12.50"), 1250)'
    printf '%s\n' 'export function parsePrice(text) {' '  return Math.round(Number(text) * 100);' '}' >src/price.js
    finish "Read typed prices" '"changelog": ["Prices can be typed as 12.50."]'
    ;;
  review:4)
    if grep -q throw src/price.js; then
      report '{"status": "done"}'
    else
      report '{"status": "changes", "issues": ["src/price.js gives NaN for text that is no price. The ticket asks for an error."]}'
    fi
    ;;
  repair:4)
    add_test "bad price" price parsePrice 'throws(() => parsePrice("cheap"))'
    replace '  return' $'  if (!/^\\d+(\\.\\d\\d)?$/.test(text)) throw new Error("not a price");\n  return' src/price.js
    finish "Refuse text that is no price"
    ;;
  implement:5 | implement:6) # Both change one line, so the second to land conflicts.
    [ "$AGENT_TICKET" = 5 ] && code=EUR || code=JPY
    add_test "accepts $code" currencies currencies "ok(currencies.includes(\"$code\"))"
    replace ']' ", \"$code\"]" src/currencies.js
    finish "Accept $code" "\"changelog\": [\"The shop accepts $code.\"]"
    ;;
  resolve:5 | resolve:6)
    echo 'export const currencies = ["USD", "EUR", "JPY"];' >src/currencies.js
    finish "Keep both new currencies"
    ;;
  implement:7 | repair:7 | repair:8) # 7 renames what 8 calls. Each is green alone, and together they are red.
    replace '\btotal\b' subtotal src/*.js test/*.js
    finish "Call it subtotal"
    ;;
  implement:8)
    add_test receipt receipt receipt 'equal(receipt([{ cents: 250, count: 2 }]), "Due: 5.00")'
    printf '%s\n' 'import { total } from "./cart.js";' '' \
      'export const receipt = (items) => "Due: " + (total(items) / 100).toFixed(2);' >src/receipt.js
    finish "Print a receipt" '"changelog": ["A cart can print a receipt."]'
    ;;
  implement:9) # This loosens a check, so it waits for a person.
    replace 'node --test' 'node --test test/cart.test.js' package.json
    finish "Run only the cart tests by default"
    ;;
  review:*) report '{"status": "done"}' ;;
  *) report '{"status": "blocked", "summary": "The scripted agent has no part for this ticket."}' ;;
esac
