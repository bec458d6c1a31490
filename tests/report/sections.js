import assert from "node:assert/strict";
import { test } from "node:test";
import { browser, hemiola, read, texts, withPage, write } from "./browser.js";
import { STEPS, writePlatform, writeScene } from "./scenes.js";

/** Where each match begins and ends, as whole percentages of the width of its picture. */
function extents(locator) {
  return locator.evaluateAll((shapes) =>
    shapes.map((shape) => {
      const [own, whole] = [shape, shape.parentNode.closest(":not(svg) > svg")].map((one) =>
        one.getBoundingClientRect(),
      );
      return [own.left, own.right].map((x) => Math.round((100 * (x - whole.left)) / whole.width));
    }),
  );
}

test("the verdict comes first, and each task's bar is its bound, part by part", async () => {
  writeScene();
  hemiola("report scene.toml scene.jsonl");
  await withPage("report.html", async (page) => {
    assert.match(
      await page.locator("body").innerText(),
      /^\s*scene.toml · hemiola report\s+✓ 0 missed deadlines in 5 jobs\. Held/,
    );
    assert.deepEqual(await texts(page, "#tasks tbody tr:not(.opened)"), [
      "low 0 2 2 7 ms 8 ms 20 ms ✓ held",
      "high 0 3 2 3 ms 5 ms 20 ms ✓ held",
      "far 1 1 1 3 ms 4 ms 20 ms ✓ held",
    ]);
    const low = page.locator("#tasks tbody tr").first();
    const parts = await extents(low.locator(".running, .interference, .spinning"));
    assert.deepEqual(parts.flat(), [0, 20, 20, 25, 25, 40]);
    assert.deepEqual(
      await extents(low.locator(".observed")).then(([[from, until]]) => Math.round((from + until) / 2)),
      35,
    );
    assert.deepEqual(await texts(page, ".opened .bars"), [
      "own work 4 ms interference 1 ms spinning 3 ms",
      "bus: spinning 3 ms high: interference 1 ms",
    ]);

    await page.getByRole("button", { name: "Task", exact: true }).click();
    assert.deepEqual(await texts(page, "#tasks tbody th"), ["far", "high", "low"]);
    await page.setViewportSize({ width: 360, height: 800 });
    await page.getByRole("button", { name: "Task", exact: true }).click();
    assert.deepEqual(await texts(page, "#tasks tbody th"), ["low", "high", "far"]);
    assert.match((await texts(page, "#load .card"))[0], /21\.3% running, 5\.0% spinning/);
    assert.match((await texts(page, "#histograms .card"))[0], /^low .* 3\.5 ms 7 ms 2 finished/);
  });
});

test("a task that may be late, its chain and the memory are shown in words", async () => {
  const [, slack] = hemiola("plan pedal.toml --report plan.html").match(/least slack is ([\d.]+%)/);
  await withPage("plan.html", async (page) => {
    assert.ok((await texts(page, ".figures div")).includes(`Least slack ${slack}`));
    assert.deepEqual(await texts(page, "nav a"), ["Responses", "Load", "Memory", "Chains"]);
    assert.deepEqual(await texts(page, "#memory tbody tr"), [
      "map msrp 2,048 1 2,048",
      "demand dbp 24 3 72 the model allows it none",
      "position atomic 4 1 4",
    ]);
    assert.match(
      (await texts(page, "#chains .card"))[0],
      /in time pedal .* torque .* ignition .* reaction 25\.2 ms data age 20\.2 ms/,
    );
  });
  write("late.toml", read("pedal.toml").replace('"4ms"', '"1.3ms"').replace('"30ms"', '"20ms"'));
  hemiola("analyze late.toml --report late.html", 1);
  await withPage("late.html", async (page) => {
    assert.match((await texts(page, ".verdict"))[0], /^✕ Not schedulable: ignition.* may be late/);
    assert.match((await texts(page, "#tasks tbody tr"))[0], /^ignition .* 1\.55 ms 1\.3 ms ✕ may be late$/);
    assert.deepEqual(await texts(page, "#chains h3"), ["pedal_to_spark ✕ may be late"]);
  });
});

test("a platform has warm beside cold and one core beside two, and no figure for what was skipped", async () => {
  writePlatform("old.toml", 1);
  hemiola("report old.toml");
  await withPage("report.html", async (page) => {
    assert.deepEqual(await texts(page, "#procedures .card"), [
      "handover 100 ns 1 µs 10 µs median p99 one core, warm 170 ns 240 ns one core, cold 2.07 µs 2.14 µs " +
        "two cores, warm 370 ns 440 ns two cores, cold 4.07 µs 4.14 µs",
      "pipe one core, warm Skipped: there is no pipe.",
    ]);
    assert.deepEqual(await texts(page, "#costs tbody th"), ["job", "copy_per_kib"]);
  });
});

test("a comparison has both sides of each figure and of each distribution", async () => {
  writePlatform("old.toml", 1);
  writePlatform("new.toml", 2);
  hemiola("compare old.toml new.toml --tolerance 50 --noise 500ns --report both.html", 1);
  await withPage("both.html", async (page) => {
    assert.match((await texts(page, ".verdict"))[0], /^✕ 3 of \d+ figures regressed by more than 50%/);
    const rows = await texts(page, "#changes tbody tr");
    assert.equal(rows[0], "job 1 µs 2 µs +100.0% ✕ regressed");
    assert.ok(rows.includes("handover: same, warm 170 ns 340 ns +100.0%"));
    assert.match(
      (await texts(page, "#distributions .card"))[0],
      /old, one core, warm 170 ns 240 ns new, one core, warm 340 ns 480 ns old, one core, cold/,
    );
  });
  writeScene();
  hemiola("simulate scene.toml --duration 1s --trace simulated.jsonl");
  hemiola("compare scene.jsonl simulated.jsonl --only high --report both.html");
  await withPage("both.html", async (page) => {
    assert.match(
      (await texts(page, "#distributions .card")).join("|"),
      /^high [^|]* old 1 ms 3 ms new [^|]*$/,
    );
  });
});

test("a start-up is drawn as planned and as it ran, with its critical path", async () => {
  writeScene();
  write("scene.toml", read("scene.toml") + STEPS);
  const ran = { seq: 7, type: "step", step: 0, core: 1, start_ns: 0, finish_ns: 50e6, ok: false };
  write(
    "scene.jsonl",
    read("scene.jsonl").replace(/.*"end".*/, (end) => `${JSON.stringify(ran)}\n${end.replace(":7,", ":8,")}`),
  );
  hemiola("plan scene.toml --report plan.html");
  await withPage("plan.html", async (page) => {
    assert.match((await texts(page, ".verdict"))[0], /Start-up takes 40ms/);
    assert.deepEqual(await extents(page.locator("#startup .lane .spinning")), [
      [0, 25],
      [25, 100],
    ]);
    assert.deepEqual(await extents(page.locator("#startup .lane .running")), [[0, 50]]);
    assert.equal((await texts(page, "#startup tbody tr")).at(-1), "load 0 10 ms 30 ms mount");
    assert.deepEqual(await texts(page, "#startup .path li"), ["mount 10 ms", "load 30 ms"]);
  });
  hemiola("report scene.toml scene.jsonl", 1);
  await withPage("report.html", async (page) => {
    assert.match((await texts(page, ".verdict"))[0], /^✕ The start-up failed at mount/);
    assert.deepEqual(await texts(page, "#startup h3"), ["As it ran, in 50 ms", "The critical path"]);
    assert.deepEqual(await extents(page.locator("#startup .lane .taken")), [[0, 100]]);
  });
});

test("names stay text, and long ones do not widen the page", async () => {
  const suffix = "</script><!--<img src=x onerror=alert(1)>&amp;@@data@@ '\"é".padEnd(120, "x");
  writeScene(suffix);
  hemiola("report scene.toml scene.jsonl");
  await withPage("report.html", async (page) => {
    assert.deepEqual(
      await texts(page, "#tasks tbody th"),
      ["low", "high", "far"].map((name) => name + suffix),
    );
    assert.equal(await page.locator("img").count(), 0);
    for (const width of [840, 360]) {
      await page.setViewportSize({ width, height: 800 });
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
    }
  });
});

test("without scripts the verdict can still be read", async () => {
  hemiola("report pedal.toml");
  const page = await browser.newPage({ javaScriptEnabled: false });
  await page.setContent(read("report.html"));
  assert.match(await page.locator("pre").textContent(), /^Schedulable/);
  await page.close();
});
