const assert = require("node:assert");
const fs = require("node:fs");
const { clamp, halve, settle, share } = require("./sums");

const pick = (scenario, failing, passing) => (process.env.SCENARIO === scenario ? failing : passing);

if (process.env.SCENARIO === "stuck") halve(3);

describe("sums", () => {
  it("inside", () => assert.strictEqual(clamp(5, 0, 10), 5));
  it("bound", () => assert.strictEqual(clamp(pick("wrong", 11, 10), 0, 10), 10));
  it("guests", async () => assert.strictEqual(share(6, pick("throw", 1, 2)), 6));
  it("debt", () => assert.strictEqual(settle(pick("crash", 101, 1)), 1));
  it("steps", () => assert.strictEqual(halve(pick("hang", 3, 4)), 2));
  it.skip("later", () => assert.strictEqual(clamp(1, 0, 10), 2));

  it("luck", () => {
    if (pick("flaky", true, false) && !fs.existsSync(process.env.MARK)) {
      fs.writeFileSync(process.env.MARK, "");
      assert.strictEqual(clamp(1, 0, 10), 2);
    }
  });

  for (const [name, value, wanted] of [["below", -1, 0], ["a b::<c> 'd' (e)*", pick("odd", 12, 10), 10]]) {
    it(name, () => assert.strictEqual(clamp(value, 0, 10), wanted));
  }
});
