const fs = require("node:fs");
const { clamp, halve, settle, share } = require("./sums");

const pick = (scenario, failing, passing) => (process.env.SCENARIO === scenario ? failing : passing);

if (process.env.SCENARIO === "stuck") halve(3);

describe("sums", () => {
  test("inside", () => expect(clamp(5, 0, 10)).toBe(5));
  test("bound", () => expect(clamp(pick("wrong", 11, 10), 0, 10)).toBe(10));
  test("guests", async () => expect(share(6, pick("throw", 1, 2))).toBe(6));
  test("debt", () => expect(settle(pick("crash", 101, 1))).toBe(1));
  test("steps", () => expect(halve(pick("hang", 3, 4))).toBe(2));
  test.skip("later", () => expect(clamp(1, 0, 10)).toBe(2));

  test("luck", () => {
    if (pick("flaky", true, false) && !fs.existsSync(process.env.MARK)) {
      fs.writeFileSync(process.env.MARK, "");
      expect(clamp(1, 0, 10)).toBe(2);
    }
  });

  for (const [name, value, wanted] of [["below", -1, 0], ["a b::<c> 'd' (e)*", pick("odd", 12, 10), 10]]) {
    test(name, () => expect(clamp(value, 0, 10)).toBe(wanted));
  }
});
