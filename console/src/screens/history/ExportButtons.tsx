// A button for each format in which a robot's messages over a period can be downloaded.
import type { ReactNode } from "react";
import { download } from "../../api/client";
import { CommandButton } from "../../ui/CommandButton";
import { type Period, periodParams } from "./period";

const FORMATS = ["csv", "jsonl", "mcap"];

type ExportButtonsProps = { robotId: string; period: Period };

export function ExportButtons({
  robotId,
  period,
}: ExportButtonsProps): ReactNode {
  function exportAs(format: string): Promise<void> {
    const params = { id: robotId, format, ...periodParams(period) };
    return download(
      "/robots/{id}/messages/export",
      params,
      `${robotId}.${format}`,
    );
  }

  return FORMATS.map((format) => (
    <CommandButton key={format} command={() => exportAs(format)}>
      Export {format.toUpperCase()}
    </CommandButton>
  ));
}
