// A message that stands out. A bad one is also read aloud.

import type { ReactNode } from "react";

import type { Tone } from "./Status";

type NoticeProps = { tone: Tone; children: ReactNode };

export function Notice({ tone, children }: NoticeProps): ReactNode {
  return (
    <div
      className="notice"
      data-tone={tone}
      role={tone === "bad" ? "alert" : "status"}
    >
      {children}
    </div>
  );
}
