import assert from "node:assert/strict";
import { test } from "node:test";
import axe from "axe-core";
import { drawn, hemiola, read, withPage, write } from "./browser.js";
import { STEPS, writePlatform } from "./scenes.js";

function writePages() {
  writePlatform("old.toml", 1);
  writePlatform("new.toml", 2);
  write("whole.toml", read("pedal.toml") + STEPS);
  hemiola("simulate whole.toml --duration 1s --platform old.toml --report whole.html");
  hemiola("compare old.toml new.toml --tolerance 50 --report both.html", 1);
  return ["whole.html", "both.html"];
}

async function assertAccessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
  assert.deepEqual(
    violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
    [],
  );
}

/** How far the page is wider than its window. */
const overflow = () => document.documentElement.scrollWidth - document.documentElement.clientWidth;
const paper = () => getComputedStyle(document.body).backgroundColor;

test("pages pass axe in light and dark, fit a narrow window, and print in light", async () => {
  for (const name of writePages()) {
    await withPage(name, async (page) => {
      await assertAccessible(page);
      const light = await page.evaluate(paper);

      await page.emulateMedia({ colorScheme: "dark" });
      assert.notEqual(await page.evaluate(paper), light);
      for (const width of [840, 360]) {
        await page.setViewportSize({ width, height: 800 });
        await drawn(page);
        assert.equal(await page.evaluate(overflow), 0, `${name} at ${width}`);
      }
      await assertAccessible(page);

      // The width of A4 within its margins.
      await page.setViewportSize({ width: 700, height: 1000 });
      await page.emulateMedia({ media: "print" });
      await drawn(page);
      assert.equal(await page.evaluate(paper), light);
      assert.equal(await page.evaluate(overflow), 0, `${name} in print`);
      assert.equal(await page.locator("nav:visible, .controls:visible").count(), 0);
    });
  }
});

/** The texts of each two labels or figures of a chart that cover each other. */
function collisions() {
  const found = [];
  for (const chart of document.querySelectorAll(".bars, .plot")) {
    const boxes = [...chart.querySelectorAll("text, span")].map((one) => [one, one.getBoundingClientRect()]);
    for (const [at, [one, own]] of boxes.entries()) {
      for (const [other, { left, right, top, bottom }] of boxes.slice(0, at)) {
        const across = Math.min(own.right, right) - Math.max(own.left, left);
        const down = Math.min(own.bottom, bottom) - Math.max(own.top, top);
        if (across > 0 && down > 3) found.push(`${other.textContent} | ${one.textContent}`);
      }
    }
  }
  return found;
}

test("on a phone no two labels of a chart overlap", async () => {
  for (const name of [...writePages(), "report.html"]) {
    hemiola("report old.toml");
    await withPage(name, async (page) => {
      for (const width of [360, 390, 414]) {
        await page.setViewportSize({ width, height: 800 });
        assert.deepEqual(await page.evaluate(collisions), [], `${name} at ${width}`);
      }
    });
  }
});

test("no two entries of a legend differ only in colour", async () => {
  await withPage(writePages()[0], async (page) => {
    await page.addStyleTag({
      content: `:root { ${["running", "holding", "spinning", "blocked", "suspended", "preempted", "taken"].map((name) => `--${name}: #000 !important;`).join(" ")} }`,
    });
    for (const id of ["tasks", "timeline"]) {
      const signs = await page.locator(`#${id} .legend li > svg`).all();
      const pictures = new Set();
      for (const sign of signs) pictures.add((await sign.screenshot()).toString("base64"));
      assert.ok(signs.length >= 7);
      assert.equal(pictures.size, signs.length);
    }
  });
});
