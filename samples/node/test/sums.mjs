import { strictEqual } from "node:assert";
import fs from "node:fs";
import { describe, test } from "node:test";
import { clamp, halve, settle, share } from "../sums.mjs";

const pick = (scenario, failing, passing) => (process.env.SCENARIO === scenario ? failing : passing);

if (process.env.SCENARIO === "stuck") halve(3);

describe("sums", () => {
  test("inside", () => strictEqual(clamp(5, 0, 10), 5));
  test("bound", () => strictEqual(clamp(pick("wrong", 11, 10), 0, 10), 10));
  test("guests", async () => strictEqual(share(6, pick("throw", 1, 2)), 6));
  test("debt", () => strictEqual(settle(pick("crash", 101, 1)), 1));
  test("steps", () => strictEqual(halve(pick("hang", 3, 4)), 2));
  test.skip("later", () => strictEqual(clamp(1, 0, 10), 2));

  test("luck", () => {
    if (pick("flaky", true, false) && !fs.existsSync(process.env.MARK)) {
      fs.writeFileSync(process.env.MARK, "");
      strictEqual(clamp(1, 0, 10), 2);
    }
  });

  for (const [name, value, wanted] of [["below", -1, 0], ["a b::<c> 'd' (e)*", pick("odd", 12, 10), 10]]) {
    test(name, () => strictEqual(clamp(value, 0, 10), wanted));
  }
});
