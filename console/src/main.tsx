import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { Link, Redirect, Route, Router, Switch, useLocation } from "wouter";
import { useHashLocation } from "wouter/use-hash-location";
import { type Schemas, call, login, may, queries, setLogin } from "./api";
import { goLive, useLinked } from "./live";
import { Admin } from "./screens/Admin";
import { Fleet } from "./screens/Fleet";
import { History } from "./screens/History";
import { Maps } from "./screens/Maps";
import { Missions } from "./screens/Missions";
import { Teach } from "./screens/Teach";
import "./style.css";
import { Action, Card, Field, Form } from "./ui";

const SCREENS: [string, Schemas["Role"], React.FC<{ id?: string }>][] = [
  ["Fleet", "Viewer", Fleet],
  ["Teach", "Operator", Teach],
  ["Missions", "Viewer", Missions],
  ["History", "Viewer", History],
  ["Maps", "Viewer", Maps],
  ["Admin", "Admin", Admin],
];

function Login() {
  return (
    <main className="login">
      <Card title="Retrace">
        <Form
          label="Log in"
          submit={async ({ username, password }) =>
            setLogin(
              await call("post", "/auth/login", {}, { username, password }),
            )
          }
        >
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

function Shell() {
  const [[location], linked] = [useLocation(), useLinked()];
  const screens = SCREENS.filter(([, role]) => may(role)).map(
    ([name, , Screen]) => ({
      name,
      Screen,
      path: `/${name.toLowerCase()}`,
    }),
  );
  return (
    <>
      <nav>
        <b>Retrace</b>
        {screens.map(({ name, path }) => (
          <Link
            key={name}
            href={path}
            aria-current={location.startsWith(path) ? "page" : undefined}
          >
            {name}
          </Link>
        ))}
        <span className="muted">{login?.user.displayName}</span>
        <Action
          run={() => call("post", "/auth/logout").finally(() => setLogin(null))}
        >
          Log out
        </Action>
      </nav>
      {linked === false && (
        <p className="banner bad" role="alert">
          The connection is lost. What you see is not live. Trying again…
        </p>
      )}
      <main className={linked === false ? "stale" : ""}>
        <Switch>
          {screens.map(({ path, Screen }) => (
            <Route key={path} path={`${path}/:id?`}>
              {({ id }: { id?: string }) => <Screen id={id} />}
            </Route>
          ))}
          <Redirect to="/fleet" replace />
        </Switch>
      </main>
    </>
  );
}

if (login) goLive();
createRoot(document.getElementById("root")!).render(
  <QueryClientProvider client={queries}>
    <Router hook={useHashLocation}>{login ? <Shell /> : <Login />}</Router>
  </QueryClientProvider>,
);
