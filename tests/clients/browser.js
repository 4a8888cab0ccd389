// Starts the system's Chromium for the clients that use the console.
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

export const DESKTOP_VIEWPORT = { width: 1360, height: 900 };

/** The folder for screenshots. None are taken if it is not set. */
export const SCREENSHOT_FOLDER = process.env.RETRACE_SCREENSHOTS;

export function launchChromium() {
  const executablePath = execSync("command -v chromium").toString().trim();
  return chromium.launch({ executablePath });
}
