// Runs what a button or a form asks for, and keeps its progress and its error.
import { useState } from "react";
import { queryClient } from "../api/queries";

/** If it gives a promise, the runner is busy until that settles. */
export type Command = () => unknown;

type CommandState = {
  isBusy: boolean;
  /** Why the last command failed. */
  errorMessage?: string;
};

type CommandRunner = CommandState & {
  /**
   * It never rejects. Afterwards every query is refetched, since the command may have changed
   * anything.
   */
  run: (command: Command) => Promise<void>;
};

export function useCommandRunner(): CommandRunner {
  const [state, setState] = useState<CommandState>({ isBusy: false });

  async function run(command: Command): Promise<void> {
    setState({ isBusy: true });
    try {
      await command();
      setState({ isBusy: false });
    } catch (error) {
      setState({ isBusy: false, errorMessage: (error as Error).message });
    }
    void queryClient.invalidateQueries();
  }

  return { ...state, run };
}
