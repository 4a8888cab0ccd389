// The screen that asks for a name and a password.

import { Center, Paper, Stack, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";

import { call } from "../api/client";
import { setLogin } from "../api/login";
import type { Schemas } from "../api/types";
import type { Field } from "../ui/form/field";
import { Form } from "../ui/form/Form";

const FIELDS: Field[] = [
  {
    name: "username",
    label: "Name",
    isRequired: true,
    autoComplete: "username",
  },
  {
    name: "password",
    label: "Password",
    kind: "password",
    isRequired: true,
    autoComplete: "current-password",
  },
];

export function LoginScreen(): ReactNode {
  return (
    <Center component="main" mih="100vh" p="md">
      <Paper withBorder p="xl" w={360}>
        <Stack>
          <div>
            <Title order={1}>Retrace</Title>
            <Text c="dimmed" size="sm">
              Fleet control for mobile robots
            </Text>
          </div>
          <Form fields={FIELDS} submitLabel="Log in" onSubmit={logIn} />
        </Stack>
      </Paper>
    </Center>
  );
}

async function logIn(body: Schemas["LoginRequest"]): Promise<void> {
  setLogin(await call("post", "/auth/login", { body, hasNoKey: true }));
}
