// The screens, in the order of the navigation, and the least role that each needs.

import {
  Bell,
  Bot,
  ChartColumn,
  ClipboardList,
  Gamepad2,
  History,
  type LucideIcon,
  Map,
  Radar,
  Settings,
  Workflow,
} from "lucide-react";
import type { ComponentType } from "react";

import { AdminScreen } from "../admin/AdminScreen";
import { AlertsScreen } from "../alerts/AlertsScreen";
import type { Schemas } from "../api/types";
import { FleetScreen } from "../fleet/FleetScreen";
import { HistoryScreen } from "../history/HistoryScreen";
import { ReplayScreen } from "../history/ReplayScreen";
import { TraceScreen } from "../history/TraceScreen";
import { MapScreen } from "../maps/MapScreen";
import { MapsScreen } from "../maps/MapsScreen";
import { MissionScreen } from "../missions/MissionScreen";
import { MissionsScreen } from "../missions/MissionsScreen";
import { RunScreen } from "../missions/RunScreen";
import { ReportsScreen } from "../reports/ReportsScreen";
import { RobotScreen } from "../robots/RobotScreen";
import { RobotsScreen } from "../robots/RobotsScreen";
import { TaskScreen } from "../tasks/TaskScreen";
import { TasksScreen } from "../tasks/TasksScreen";
import { SessionScreen } from "../teach/SessionScreen";
import { TeachScreen } from "../teach/TeachScreen";

export type Area = {
  name: string;
  path: string;
  Icon: LucideIcon;
  role: Schemas["Role"];
  Screen: ComponentType;
  /** The screens of single things, by the path that their id follows. */
  details?: Record<string, ComponentType<{ id: string }>>;
};

export const AREAS: Area[] = [
  {
    name: "Fleet",
    path: "/fleet",
    Icon: Radar,
    role: "Viewer",
    Screen: FleetScreen,
  },
  {
    name: "Alerts",
    path: "/alerts",
    Icon: Bell,
    role: "Viewer",
    Screen: AlertsScreen,
  },
  {
    name: "Tasks",
    path: "/tasks",
    Icon: ClipboardList,
    role: "Viewer",
    Screen: TasksScreen,
    details: { "/tasks": TaskScreen },
  },
  {
    name: "Robots",
    path: "/robots",
    Icon: Bot,
    role: "Viewer",
    Screen: RobotsScreen,
    details: { "/robots": RobotScreen },
  },
  {
    name: "Teach",
    path: "/teach",
    Icon: Gamepad2,
    role: "Operator",
    Screen: TeachScreen,
    details: { "/teach": SessionScreen },
  },
  {
    name: "Missions",
    path: "/missions",
    Icon: Workflow,
    role: "Viewer",
    Screen: MissionsScreen,
    details: { "/missions": MissionScreen, "/missions/runs": RunScreen },
  },
  {
    name: "Maps",
    path: "/maps",
    Icon: Map,
    role: "Viewer",
    Screen: MapsScreen,
    details: { "/maps": MapScreen },
  },
  {
    name: "Reports",
    path: "/reports",
    Icon: ChartColumn,
    role: "Viewer",
    Screen: ReportsScreen,
  },
  {
    name: "History",
    path: "/history",
    Icon: History,
    role: "Viewer",
    Screen: HistoryScreen,
    details: { "/history": TraceScreen, "/history/replays": ReplayScreen },
  },
  {
    name: "Admin",
    path: "/admin",
    Icon: Settings,
    role: "Admin",
    Screen: AdminScreen,
  },
];
