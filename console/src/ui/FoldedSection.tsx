// A section that few need. It loads nothing until it is opened, and the URL says whether it is.

import { Button } from "@mantine/core";
import type { ReactNode } from "react";

import { Section } from "./layout";
import { useUrlState } from "./url";

type FoldedSectionProps = { title: string; children: ReactNode };

export function FoldedSection({
  title,
  children,
}: FoldedSectionProps): ReactNode {
  const [state, setState] = useUrlState(title.toLowerCase());
  const isOpen = state === "open";
  const verb = isOpen ? "Hide" : "Show";

  const toggle = (
    <Button
      size="xs"
      variant="default"
      aria-expanded={isOpen}
      aria-label={`${verb} ${title.toLowerCase()}`}
      onClick={() => setState(isOpen ? "" : "open")}
    >
      {verb}
    </Button>
  );
  return (
    <Section title={title} actions={toggle}>
      {isOpen && children}
    </Section>
  );
}
