// The screen that asks for a name and a password.
import type { ReactNode } from "react";
import { call } from "../../api/client";
import { setLogin } from "../../api/login";
import { Card } from "../../ui/Card";
import { Field } from "../../ui/Field";
import { Form, type FormValues } from "../../ui/Form";

export function LoginScreen(): ReactNode {
  return (
    <main className="login">
      <Card title="Retrace">
        <Form submitLabel="Log in" onSubmit={logIn}>
          <Field
            label="Name"
            name="username"
            autoComplete="username"
            autoFocus
          />
          <Field
            label="Password"
            name="password"
            type="password"
            autoComplete="current-password"
          />
        </Form>
      </Card>
    </main>
  );
}

async function logIn({ username, password }: FormValues): Promise<void> {
  const login = await call("post", "/auth/login", {
    body: { username, password },
  });
  setLogin(login);
}
