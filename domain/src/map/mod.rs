//! Maps: their versions and elements, the graph that a version forms, and the routes over it.

mod constraints;
mod dijkstra;
mod element;
mod geometry;
mod graph;
mod header;
mod location;
mod moving;
mod network;
mod reachability;
mod review;
mod route;
mod routing;
mod seconds;
mod summary;
mod version;

pub use constraints::Constraints;
pub use dijkstra::TravelTimes;
pub use element::{Anchor, Element, ElementKind, Node, Path, Point, PointType};
pub use geometry::Spot;
pub use graph::{Graph, Place};
pub use header::{MapHeader, MapStatus};
pub use location::AT_NODE_METERS;
pub use route::{Direction, REVERSE_SUFFIX, Route, RouteEvent, RouteProgress, Segment};
pub use seconds::seconds_after;
pub use summary::{MapName, MapSummary};
pub use version::{Command, Event, MAX_NODES, MapVersion, NewMap};

pub(crate) use constraints::DEFAULT_SPEED_MPS;
pub(crate) use dijkstra::{Origin, Search, SearchDirection};
pub(crate) use geometry::{line_gap, line_length};
pub(crate) use location::{Join, Location};
pub(crate) use network::Network;
pub(crate) use seconds::Seconds;
