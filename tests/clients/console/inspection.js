// Looks at a screen in both themes, at the width of a desktop and of a phone.

/* global axe, document, innerWidth */

import assert from "node:assert/strict";

import axeCore from "axe-core";

import { DESKTOP_VIEWPORT, SCREENSHOT_FOLDER } from "../browser.js";

const PHONE_VIEWPORT = { width: 390, height: 800 };
const SETTLING_MS = 500;

const TESTED_LOOKS = [
  { name: "phone-dark", viewport: PHONE_VIEWPORT, colorScheme: "dark" },
  { name: "desktop-light", viewport: DESKTOP_VIEWPORT, colorScheme: "light" },
];
const PICTURED_LOOKS = [
  { name: "phone-light", viewport: PHONE_VIEWPORT, colorScheme: "light" },
  { name: "desktop-dark", viewport: DESKTOP_VIEWPORT, colorScheme: "dark" },
];

const flaws = [];

export async function inspect(user, screenName) {
  const looks = SCREENSHOT_FOLDER
    ? [...PICTURED_LOOKS, ...TESTED_LOOKS]
    : TESTED_LOOKS;
  for (const look of looks) {
    await user.page.setViewportSize(look.viewport);
    await user.page.emulateMedia({ colorScheme: look.colorScheme });
    await user.page.waitForTimeout(SETTLING_MS);
    await user.screenshot(`${screenName}-${look.name}`);
    if (TESTED_LOOKS.includes(look)) {
      const found = await flawsOf(user.page);
      flaws.push(
        ...found.map((flaw) => `${screenName}, ${look.name}: ${flaw}`),
      );
    }
  }
}

export function noScreenHasAFlaw() {
  assert.deepEqual(flaws, []);
}

async function flawsOf(page) {
  if (await page.evaluate(() => typeof axe === "undefined")) {
    await page.evaluate(axeCore.source);
  }
  return page.evaluate(async () => {
    const { violations } = await axe.run({ resultTypes: ["violations"] });
    const serious = violations.filter(
      ({ impact }) => impact === "serious" || impact === "critical",
    );
    const found = serious.map(
      ({ id, nodes }) => `${id} at ${nodes[0].html.slice(0, 200)}`,
    );

    if (document.documentElement.scrollWidth > innerWidth) {
      found.push("it is wider than the window");
    }
    if (document.querySelector("img")) {
      found.push("a user's text has become an element");
    }
    return found;
  });
}
