// Gives each command its `Idempotency-Key`. A command keeps its key for as long as its outcome is
// unknown, so one that is sent twice, or again after a lost answer, takes effect once.

/** After this long, the same command is taken to be meant anew. */
const KEY_LIFETIME_MS = 120_000;

const keysByCommand = new Map<string, string>();

export function keyFor(command: string): string {
  let key = keysByCommand.get(command);
  if (!key) {
    key = randomId();
    keysByCommand.set(command, key);
    setTimeout(forgetIfUnchanged, KEY_LIFETIME_MS, command, key);
  }
  return key;
}

export function noteOutcomeOf(command: string): void {
  keysByCommand.delete(command);
}

function forgetIfUnchanged(command: string, key: string): void {
  if (keysByCommand.get(command) === key) {
    keysByCommand.delete(command);
  }
}

/** `crypto.randomUUID` is missing on a page that came over plain HTTP. */
export function randomId(): string {
  const numbers = crypto.getRandomValues(new Uint32Array(4));
  return Array.from(numbers, (number) => number.toString(36)).join("");
}
