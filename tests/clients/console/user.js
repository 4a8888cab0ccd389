// A person at the console, and the API behind their back. Each script that uses this takes the
// server's URL and the password of admin as its arguments.

import assert from "node:assert/strict";

import {
  DESKTOP_VIEWPORT,
  SCREENSHOT_FOLDER,
  launchChromium,
} from "../browser.js";

const TIMEOUT_MS = 60_000;
const POLL_MS = 200;
const JOG_ATTEMPT_MS = 5000;
const BAD_REQUEST = 400;

export const [SERVER_URL, PASSWORD] = process.argv.slice(2);

const browser = await launchChromium();
const users = [];
const pageErrors = [];
let adminToken;

/** Runs each step in turn. No page may throw, open a dialog, or ask another server for anything. */
export async function play(steps) {
  try {
    for (const step of steps) {
      console.error(step.name);
      await step();
    }
    assert.deepEqual(pageErrors, []);
  } catch (error) {
    await Promise.allSettled(
      users.map((user, index) => user.screenshot(`failure-${index}`)),
    );
    console.error(pageErrors);
    throw error;
  } finally {
    await browser.close();
  }
}

export async function api(method, path, body) {
  if (!adminToken && path !== "/auth/login") {
    const login = await api("POST", "/auth/login", {
      username: "admin",
      password: PASSWORD,
    });
    adminToken = login.accessToken;
  }
  const response = await fetch(`${SERVER_URL}/api/v1${path}`, {
    method,
    headers: { authorization: `Bearer ${adminToken}` },
    body: JSON.stringify(body),
  });
  const answer = await response.json();
  assert.ok(response.ok, `${method} ${path}: ${JSON.stringify(answer)}`);
  return answer;
}

export async function itemsOf(path) {
  return (await api("GET", path)).items;
}

/** Waits until `probe` gives something that is true, and gives that. */
export async function eventually(probe) {
  const deadline = Date.now() + TIMEOUT_MS;
  while (Date.now() < deadline) {
    const found = await probe();
    if (found) {
      return found;
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  assert.fail(`never came true: ${probe}`);
}

export async function addUser(username, role) {
  return api("POST", "/users", { username, password: PASSWORD, roles: [role] });
}

export async function logIn(username, url = SERVER_URL) {
  const page = await browser.newPage({
    viewport: DESKTOP_VIEWPORT,
    timezoneId: "Europe/Berlin",
    reducedMotion: "reduce",
  });
  page.setDefaultTimeout(TIMEOUT_MS);
  page.on("pageerror", (error) => pageErrors.push(error.stack));
  page.on("dialog", () => pageErrors.push("a dialog opened"));
  page.on("response", (response) => {
    if (response.status() === BAD_REQUEST) {
      pageErrors.push(`it asks wrongly for ${response.url()}`);
    }
  });
  page.on("request", (request) => {
    if (!request.url().includes(new URL(url).host)) {
      pageErrors.push(`it loads ${request.url()}`);
    }
  });

  const user = new User(page, url);
  users.push(user);
  await page.goto(url);
  await page.getByLabel("Name").fill(username);
  await page.getByLabel("Password").fill(PASSWORD);
  await user.click("Log in");
  await user.button("Log out").waitFor();
  return user;
}

class User {
  constructor(page, url) {
    this.page = page;
    this.url = url;
  }

  async open(path) {
    await this.page.goto(`${this.url}/#${path}`);
  }

  button(name, within = this.page) {
    return within.getByRole("button", { name, exact: true }).first();
  }

  async click(name, within = this.page) {
    await this.button(name, within).click();
  }

  async follow(name) {
    await this.page.getByRole("link", { name, exact: true }).first().click();
  }

  async openTab(name) {
    await this.page.getByRole("tab", { name }).click();
  }

  row(text) {
    return this.page.getByRole("row").filter({ hasText: text }).first();
  }

  get dialog() {
    return this.page.getByRole("dialog");
  }

  /** Clicks a button, fills the form that it opens by its labels, and sends that. */
  async submit(buttonName, valuesByLabel = {}) {
    await this.click(buttonName);
    await this.fill(valuesByLabel);
    await this.send();
  }

  async fill(valuesByLabel) {
    for (const [label, value] of Object.entries(valuesByLabel)) {
      const labelled = this.dialog
        .locator("label")
        .filter({ hasText: label })
        .first();
      const input = this.dialog.locator(
        `[id="${await labelled.getAttribute("for")}"]`,
      );
      if (await input.evaluate((element) => element.matches("select"))) {
        await input.selectOption(value);
      } else {
        await input.fill(value);
        await input.blur();
      }
    }
  }

  async send() {
    const form = await this.dialog.locator("form").elementHandle();
    await this.dialog.locator("[type=submit]").click();
    await form.waitForElementState("hidden");
  }

  /** Clicks a button, and agrees to its question. */
  async confirm(name, within = this.page) {
    await this.click(name, within);
    await this.click(name, this.dialog);
    await this.dialog.waitFor({ state: "hidden" });
  }

  /**
   * Holds the Forward button, or else a key, until a locator shows. On a busy machine the console
   * may let go by itself, so this presses anew now and then.
   */
  async jogUntil(shown, key) {
    const { keyboard, mouse } = this.page;
    await this.page.getByRole("button", { name: "Forward" }).hover();
    await eventually(async () => {
      await (key ? keyboard.up(key) : mouse.up());
      await (key ? keyboard.down(key) : mouse.down());
      return shown.waitFor({ timeout: JOG_ATTEMPT_MS }).then(
        () => true,
        () => false,
      );
    });
  }

  async sees(text) {
    await this.page.getByText(text).first().waitFor();
  }

  async noLongerSees(text) {
    await this.page.getByText(text).first().waitFor({ state: "hidden" });
  }

  async screenshot(name) {
    if (SCREENSHOT_FOLDER) {
      await this.page.screenshot({ path: `${SCREENSHOT_FOLDER}/${name}.png` });
    }
  }
}
