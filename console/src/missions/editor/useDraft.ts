// What the user has changed in a mission and not saved. It is kept in the browser, so it outlasts
// navigation, a reload, and a server that is away.

import { useLocalStorage } from "@mantine/hooks";

import type { Schemas } from "../../api/types";
import { useUser } from "../../api/user";
import type { Step } from "../steps/step";

const MOST_UNDONE_EDITS = 30;

export type Content = {
  steps: Step[];
  parameters: Schemas["MissionParameter"][];
};

type Edits = {
  /** The saved content that the first edit began from, as JSON. */
  base: string;
  /** The content after each edit. */
  states: Content[];
  /** How many of those are in force. The rest have been undone. */
  applied: number;
};

export type Draft = {
  content: Content;
  isUnsaved: boolean;
  /** Somebody else has saved other content since the first edit. */
  isOvertaken: boolean;
  edit: (changes: Partial<Content>) => void;
  undo?: () => void;
  redo?: () => void;
  forget: () => void;
};

export function useDraft({
  missionId,
  steps,
  parameters,
}: Schemas["Mission"]): Draft {
  const key = `draft ${useUser().userId} ${missionId}`;
  const [edits, setEdits, forget] = useLocalStorage<Edits | undefined>({
    key,
    getInitialValueInEffect: false,
  });
  const saved: Content = { steps, parameters };
  const { states = [], applied = 0 } = edits ?? {};
  const isUnsaved = applied > 0;
  const content = isUnsaved ? states[applied - 1] : saved;
  const base = isUnsaved ? edits!.base : JSON.stringify(saved);

  function edit(changes: Partial<Content>): void {
    const kept = [
      ...states.slice(0, applied),
      { ...content, ...changes },
    ].slice(-MOST_UNDONE_EDITS);
    setEdits({ base, states: kept, applied: kept.length });
  }

  return {
    content,
    isUnsaved,
    isOvertaken: base !== JSON.stringify(saved),
    edit,
    undo: isUnsaved
      ? (): void => setEdits({ ...edits!, applied: applied - 1 })
      : undefined,
    redo:
      applied < states.length
        ? (): void => setEdits({ ...edits!, applied: applied + 1 })
        : undefined,
    forget,
  };
}
