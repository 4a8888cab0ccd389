// The bar at the top: the fleet in three figures, the theme, and who is logged in.

import {
  ActionIcon,
  Burger,
  Button,
  Group,
  Text,
  useMantineColorScheme,
} from "@mantine/core";
import { SunMoon } from "lucide-react";
import type { ReactNode } from "react";

import { call } from "../api/client";
import { setLogin } from "../api/login";
import { useResource } from "../api/queries";
import { useUser } from "../api/user";

type HeaderProps = { isMenuOpen: boolean; onToggleMenu: () => void };

export function Header({ isMenuOpen, onToggleMenu }: HeaderProps): ReactNode {
  const user = useUser();
  const summary = useResource("/fleet/summary").data;
  const { toggleColorScheme } = useMantineColorScheme();

  return (
    <Group h="100%" px="md" wrap="nowrap">
      <Burger
        opened={isMenuOpen}
        onClick={onToggleMenu}
        hiddenFrom="md"
        size="sm"
        aria-label="Screens"
      />
      <Text fw={700} size="lg" miw={116}>
        Retrace
      </Text>
      {summary && (
        <Text size="sm" c="dimmed" visibleFrom="sm">
          {summary.onlineCount} of {summary.robotCount} robots online ·{" "}
          {summary.activeTaskCount} at work · {summary.queuedTaskCount} queued
        </Text>
      )}
      <Group ml="auto" gap="xs" wrap="nowrap">
        <Text size="sm" truncate maw={160} visibleFrom="xs">
          {user.displayName}
        </Text>
        <ActionIcon
          variant="default"
          size={30}
          aria-label="Switch the theme"
          onClick={toggleColorScheme}
        >
          <SunMoon size={16} />
        </ActionIcon>
        <Button variant="default" size="xs" onClick={logOut}>
          Log out
        </Button>
      </Group>
    </Group>
  );
}

/** Forgets the login even if the server can't be told. */
async function logOut(): Promise<void> {
  try {
    await call("post", "/auth/logout");
  } finally {
    setLogin(null);
  }
}
