// What surrounds every screen after logging in: the navigation bar, the routes and the warning of a
// lost connection.
import type { ComponentType, ReactNode } from "react";
import { Link, Redirect, Route, Switch, useLocation } from "wouter";
import { call } from "./api/client";
import { hasRole, login, setLogin } from "./api/login";
import type { Schemas } from "./api/types";
import { useConnectionStatus } from "./live/connection";
import { AdminScreen } from "./screens/admin/AdminScreen";
import { FleetScreen } from "./screens/fleet/FleetScreen";
import { HistoryScreen } from "./screens/history/HistoryScreen";
import { MapsScreen } from "./screens/maps/MapsScreen";
import { MissionsScreen } from "./screens/missions/MissionsScreen";
import { TeachScreen } from "./screens/teach/TeachScreen";
import { CommandButton } from "./ui/CommandButton";

/** `id` is what follows the screen's path, as in `/fleet/sim-001`. */
type RouteParams = { id?: string };

type Screen = {
  name: string;
  path: string;
  requiredRole: Schemas["Role"];
  Component: ComponentType<RouteParams>;
};

const SCREENS: Screen[] = [
  {
    name: "Fleet",
    path: "/fleet",
    requiredRole: "Viewer",
    Component: FleetScreen,
  },
  {
    name: "Teach",
    path: "/teach",
    requiredRole: "Operator",
    Component: TeachScreen,
  },
  {
    name: "Missions",
    path: "/missions",
    requiredRole: "Viewer",
    Component: MissionsScreen,
  },
  {
    name: "History",
    path: "/history",
    requiredRole: "Viewer",
    Component: HistoryScreen,
  },
  {
    name: "Maps",
    path: "/maps",
    requiredRole: "Viewer",
    Component: MapsScreen,
  },
  {
    name: "Admin",
    path: "/admin",
    requiredRole: "Admin",
    Component: AdminScreen,
  },
];

export function Shell(): ReactNode {
  const isConnectionLost = useConnectionStatus() === "lost";
  const screens = SCREENS.filter((screen) => hasRole(screen.requiredRole));

  return (
    <>
      <NavigationBar screens={screens} />
      {isConnectionLost && (
        <p className="banner bad" role="alert">
          The connection is lost. What you see is not live. Trying again…
        </p>
      )}
      <main className={isConnectionLost ? "stale" : ""}>
        <Switch>
          {screens.map(({ path, Component }) => (
            <Route key={path} path={`${path}/:id?`}>
              {({ id }: RouteParams) => <Component id={id} />}
            </Route>
          ))}
          <Redirect to="/fleet" replace />
        </Switch>
      </main>
    </>
  );
}

type NavigationBarProps = { screens: Screen[] };

function NavigationBar({ screens }: NavigationBarProps): ReactNode {
  const [location] = useLocation();

  return (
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
      <CommandButton command={logOut}>Log out</CommandButton>
    </nav>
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
