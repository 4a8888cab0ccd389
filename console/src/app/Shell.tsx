// What surrounds every screen after logging in: the header, the navigation and the banners.

import { AppShell, NavLink } from "@mantine/core";
import { useDisclosure, useElementSize } from "@mantine/hooks";
import type { ReactNode } from "react";
import { ErrorBoundary } from "react-error-boundary";
import { Redirect, Route, Router, Switch } from "wouter";

import { AlertBanner } from "../alerts/AlertBanner";
import { holdsRole, useUser } from "../api/user";
import { useIsLive } from "../live/connection";
import { Notice } from "../ui/Notice";
import { navigate, usePath } from "../ui/url";
import { Header } from "./Header";
import { AREAS, type Area } from "./screens";

const BROKEN_SCREEN = (
  <Notice tone="bad">
    This screen can't be shown. Check its link, or open it from the menu.
  </Notice>
);

export function Shell(): ReactNode {
  const user = useUser();
  const path = usePath();
  const isLive = useIsLive();
  const [isMenuOpen, menu] = useDisclosure();
  const banners = useElementSize();
  const areas = AREAS.filter((area) => holdsRole(user, area.role));

  return (
    <AppShell
      header={{ height: 52 }}
      navbar={{
        width: 148,
        breakpoint: "md",
        collapsed: { mobile: !isMenuOpen },
      }}
    >
      <AppShell.Header>
        <Header isMenuOpen={isMenuOpen} onToggleMenu={menu.toggle} />
      </AppShell.Header>
      <AppShell.Navbar py="xs" aria-label="Screens">
        {areas.map(({ name, path: areaPath, Icon }) => (
          <NavLink
            key={name}
            href={`#${areaPath}`}
            label={name}
            leftSection={<Icon size={18} aria-hidden />}
            variant="filled"
            aria-current={path.startsWith(areaPath) ? "page" : undefined}
            onClick={menu.close}
          />
        ))}
      </AppShell.Navbar>
      <AppShell.Main style={{ "--banners-height": `${banners.height}px` }}>
        <div className="banners" ref={banners.ref}>
          {!isLive && (
            <Notice tone="bad">
              The connection is lost. What you see is not live. Trying again…
            </Notice>
          )}
          <AlertBanner />
        </div>
        <div className="screen" data-stale={isLive ? undefined : true}>
          <ErrorBoundary resetKeys={[path]} fallback={BROKEN_SCREEN}>
            <Router hook={() => [path, navigate]}>
              <Switch>
                {areas.flatMap(routesOf)}
                <Redirect to="/fleet" replace />
              </Switch>
            </Router>
          </ErrorBoundary>
        </div>
      </AppShell.Main>
    </AppShell>
  );
}

function routesOf({ path, Screen, details = {} }: Area): ReactNode[] {
  const detailRoutes = Object.entries(details).map(([prefix, Detail]) => (
    <Route<{ id: string }> key={`${prefix}/:id`} path={`${prefix}/:id`}>
      {({ id }) => <Detail key={id} id={id} />}
    </Route>
  ));
  const ownRoute = (
    <Route key={path} path={path}>
      <Screen />
    </Route>
  );
  return [ownRoute, ...detailRoutes];
}
