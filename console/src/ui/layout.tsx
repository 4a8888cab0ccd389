// The frames that screens are made of.

import { Anchor, Group, Paper, Stack, Tabs, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import type { ReactNode } from "react";

import { NO_VALUE } from "./format";
import { useUrlState } from "./url";

type FrameProps = {
  title: string;
  status?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
};

export function Page({ children, ...heading }: FrameProps): ReactNode {
  return (
    <Stack gap="sm">
      <PageHeading {...heading} />
      {children}
    </Stack>
  );
}

export function PageHeading(props: FrameProps): ReactNode {
  useDocumentTitle(`${props.title} · Retrace`);
  return <Heading order={1} {...props} />;
}

export function Section({ children, ...heading }: FrameProps): ReactNode {
  return (
    <Paper component="section" withBorder p="sm" miw={0}>
      <Stack gap="sm">
        <Heading order={2} {...heading} />
        {children}
      </Stack>
    </Paper>
  );
}

function Heading({
  order,
  title,
  status,
  actions,
}: FrameProps & { order: 1 | 2 }): ReactNode {
  return (
    <Group justify="space-between" gap="xs">
      <Group gap="xs" miw={0}>
        <Title order={order}>{title}</Title>
        {status}
      </Group>
      <Group gap={8} fz="sm">
        {actions}
      </Group>
    </Group>
  );
}

type WorkspaceProps = { main: ReactNode; children: ReactNode };

/** `main` fills the window. The children are a panel beside it. */
export function Workspace({ main, children }: WorkspaceProps): ReactNode {
  return (
    <div className="workspace">
      <div className="workspace-main">{main}</div>
      <Stack gap="sm">{children}</Stack>
    </div>
  );
}

/** The open tab is in the URL, and only that one is loaded. */
export function TabbedPanels({
  panels,
}: {
  panels: Record<string, ReactNode>;
}): ReactNode {
  const [tab, setTab] = useUrlState("tab");
  const names = Object.keys(panels);
  const openName = names.includes(tab) ? tab : names[0];

  return (
    <Tabs
      value={String(names.indexOf(openName))}
      onChange={(index) => setTab(names[Number(index)])}
    >
      <Tabs.List mb="sm">
        {names.map((name, index) => (
          <Tabs.Tab key={name} value={String(index)}>
            {name}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      {names.map((name, index) => (
        <Tabs.Panel key={name} value={String(index)}>
          {name === openName && <Stack gap="sm">{panels[name]}</Stack>}
        </Tabs.Panel>
      ))}
    </Tabs>
  );
}

/** Labelled values. One that is `undefined` is left out. */
export function Facts({
  facts,
}: {
  facts: Record<string, ReactNode>;
}): ReactNode {
  const shown = Object.entries(facts).filter(
    ([, value]) => value !== undefined,
  );
  return (
    <dl className="facts">
      {shown.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value ?? NO_VALUE}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Hint({ children }: { children: ReactNode }): ReactNode {
  return (
    <Text size="sm" c="dimmed">
      {children}
    </Text>
  );
}

export function Link({
  to,
  children,
}: {
  to: string;
  children: ReactNode;
}): ReactNode {
  return (
    <Anchor href={`#${to}`} underline="always">
      {children}
    </Anchor>
  );
}
