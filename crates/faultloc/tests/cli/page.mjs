// Usage: node page.mjs SCENARIO PLAYWRIGHT CHROMIUM REPORT
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [scenario, playwright, executablePath, report] = process.argv.slice(2);
const { chromium } = createRequire(import.meta.url)(playwright);
const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"];
const browser = await chromium.launch({ executablePath, args });
const page = await browser.newPage({ offline: true });
const [url, problems] = [pathToFileURL(report).href, []];
page.on("pageerror", (error) => problems.push(error.message));
page.on("dialog", (dialog) => problems.push(dialog.message()) && dialog.dismiss());
page.on("request", (request) => request.url().startsWith(url) || problems.push(request.url()));

// Not waitForFunction: it polls with eval, which the page's security policy forbids.
const shows = (link, line) => link.filter({ hasText: new RegExp(`^${line}$`) }).waitFor({ state: "attached" });
const isAt = (line) => shows(page.locator(".chosen a").first(), line);
const suspects = async () => (await page.locator("#suspects a > b").allTextContents()).map((text) => Number(text.split(":").pop()));
const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

const scenarios = {
  async hostile() {
    const all = await suspects();
    assert.deepEqual(all.toSorted(), [2, 3, 8]);
    for (const [key, line] of [["j", all[1]], ["k", all[0]]]) {
      await page.keyboard.press(key);
      await isAt(line);
    }
    await page.locator(".row", { hasText: "onerror=alert(1)" }).click();
    await isAt(3);
    const details = await page.textContent("#details");
    for (const part of ["=cmd|<h1>", "<b>::error", "Mutants", "- return '</script>"]) assert.ok(details.includes(part), part);
    assert.equal(await page.locator("img, main h1, main i").count(), 0);

    await page.reload();
    await isAt(3);
    await page.keyboard.press("n");
    await isAt(4);
    assert.match(await page.textContent("#details"), /Not a suspect.*test_label\[fine\]/s);

    await page.selectOption("#failures", { label: "test_lib.py::test_half[2]" });
    await isAt(8);
    assert.deepEqual(await suspects(), [8]);
    assert.match(await page.textContent("#details"), /ZeroDivisionError/);

    await page.click("#map", { position: { x: 10, y: 17 } });
    await isAt(2);
    const light = await background();
    await page.click("#theme");
    assert.notEqual(await background(), light);
  },

  async large() {
    await isAt(77777);
    assert.ok((await page.locator(".row").count()) < 2000);
    await page.evaluate(() => document.getElementById("source").scrollTo(0, 0));
    await shows(page.locator(".row a").first(), 1);
    await page.goto(`${url}#a/B.java:99999`);
    await isAt(99999);
  },
};

try {
  await page.goto(url);
  await scenarios[scenario]();
  assert.deepEqual(problems, []);
} finally {
  await browser.close();
}
