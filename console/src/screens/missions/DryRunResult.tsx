// How long a mission would take, or its first fault, and any warnings.
import type { ReactNode } from "react";
import type { Schemas } from "../../api/types";
import { formatNumber } from "../../ui/format";

type DryRunResultProps = { dryRun: Schemas["DryRun"] };

export function DryRunResult({ dryRun }: DryRunResultProps): ReactNode {
  const duration = formatNumber(dryRun.totalSeconds, 1, " s");
  const outcome = dryRun.ok
    ? `${dryRun.steps.length} steps in about ${duration}.`
    : dryRun.faults[0]?.detail;
  const warnings = dryRun.warnings.map((warning) => warning.detail).join("; ");

  return (
    <p className={dryRun.ok ? "banner good" : "banner bad"}>
      {outcome} {warnings}
    </p>
  );
}
