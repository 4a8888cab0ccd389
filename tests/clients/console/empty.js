// Every screen of an installation that has nothing in it yet.

import { inspect, noScreenHasAFlaw } from "./inspection.js";
import { logIn, play } from "./user.js";

const TEXTS_BY_SCREEN = {
  fleet: "Import or draw a map.",
  alerts: "Nothing needs attention.",
  tasks: "There are no such tasks.",
  robots: "There are none.",
  teach: "Nothing has been taught yet.",
  missions: "There are none yet.",
  maps: "There is no map yet.",
  reports: "No order ended",
  history: "There was no robot.",
};

async function eachScreenSaysThatItIsEmpty() {
  const admin = await logIn("admin");
  for (const [screen, text] of Object.entries(TEXTS_BY_SCREEN)) {
    await admin.open(`/${screen}`);
    await admin.sees(text);
    await inspect(admin, `empty-${screen}`);
  }
}

await play([eachScreenSaysThatItIsEmpty, noScreenHasAFlaw]);
