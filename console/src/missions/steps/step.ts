// Steps as the editor holds them, and the changes to a tree of them.

import type { Schemas } from "../../api/types";

/** Its payload is open, so that one editor serves every type of step. */
export type Step = Omit<Schemas["StepInput"], "payload"> & {
  payload: Record<string, unknown>;
};

/** The keys of the payload that hold other steps, with their headings. */
const BLOCKS_BY_TYPE: Partial<Record<string, Record<string, string>>> = {
  if: { then: "Then", else: "Otherwise" },
  repeat: { steps: "Each time" },
  try: { steps: "Try", onFailure: "If that fails" },
};

export type Block = { key: string; heading: string; steps: Step[] };

export function blocksOf(step: Step): Block[] {
  const blocks = Object.entries(BLOCKS_BY_TYPE[step.type] ?? {});
  return blocks.map(([key, heading]) => ({
    key,
    heading,
    steps: (step.payload[key] ?? []) as Step[],
  }));
}

export function withBlock(step: Step, key: string, steps: Step[]): Step {
  return { ...step, payload: { ...step.payload, [key]: steps } };
}

export function withMoved(steps: Step[], from: number, to: number): Step[] {
  return steps.toSpliced(from, 1).toSpliced(to, 0, steps[from]);
}

/** In the order in which they are written, each before those that it holds. */
export function allSteps(steps: Step[]): Step[] {
  return steps.flatMap((step) => [
    step,
    ...blocksOf(step).flatMap((block) => allSteps(block.steps)),
  ]);
}

/** The innermost step that a pointer such as `/steps/2/payload/then/0/payload/x` leads to. */
export function stepAt(steps: Step[], pointer: string): Step | undefined {
  let found: Step | undefined;
  let place: unknown = { steps };
  for (const key of pointer.split("/").slice(1)) {
    place = (place as Record<string, unknown> | undefined)?.[key];
    if ((place as Step | undefined)?.stepId) {
      found = place as Step;
    }
  }
  return found;
}
