//! Puts the features together, and gives each what it needs.

use std::sync::Arc;

use retrace_domain::control::{Inputs, Settings, WorkingSet};
use retrace_eventlog::Log;
use retrace_projections::Views;
use retrace_robot_link::Link;

use crate::{
    alert::Alerts,
    command::ControlRules,
    device::Devices,
    map::{GraphCache, Maps},
    mission::{Missions, PlanCache},
    replay::Replays,
    robot::{Messenger, Robots},
    route::Routes,
    schedule::Schedules,
    sim::Simulations,
    study::Studies,
    task::Tasks,
    teach::Teaching,
    traffic::Traffic,
    user::Users,
    webhook::Webhooks,
};

/// Everything that can be done with the fleet, by feature. Clones share their connections and
/// caches.
#[derive(Clone)]
pub struct Fleet {
    pub log: Log,
    pub views: Views,
    pub link: Link,

    pub alerts: Alerts,
    pub devices: Devices,
    pub maps: Maps,
    pub missions: Missions,
    pub replays: Replays,
    pub robots: Robots,
    pub routes: Routes,
    pub schedules: Schedules,
    pub simulations: Simulations,
    pub studies: Studies,
    pub tasks: Tasks,
    pub teaching: Teaching,
    pub traffic: Traffic,
    pub users: Users,
    pub webhooks: Webhooks,

    rules: Arc<ControlRules>,
    caches: Caches,
}

#[derive(Clone)]
struct Caches {
    plans: Arc<PlanCache>,
    graphs: Arc<GraphCache>,
}

impl Fleet {
    pub fn new(log: Log, views: Views, link: Link, settings: Settings) -> Self {
        let caches = Caches {
            plans: Arc::new(PlanCache::new()),
            graphs: Arc::new(GraphCache::new()),
        };
        Self::assemble(log, views, link, settings, caches)
    }

    /// The same fleet, reading the log through connections of its own. So no request that waits for
    /// a read model can hold it up.
    pub fn with_own_connections(&self, count: u32) -> Self {
        let log = self.log.with_own_connections(count);
        let link = self.link.with_log(log.clone());
        let settings = self.rules.configured_settings();
        Self::assemble(log, self.views.clone(), link, settings, self.caches.clone())
    }

    /// What a controller needs in order to decide on a working set now.
    pub fn inputs(&self, working_set: WorkingSet) -> Inputs {
        self.rules.inputs(working_set)
    }

    fn assemble(log: Log, views: Views, link: Link, settings: Settings, caches: Caches) -> Self {
        let rules = Arc::new(ControlRules::new(link.clone(), settings));
        let messenger = Arc::new(Messenger {
            log: log.clone(),
            views: views.clone(),
            link: link.clone(),
            rules: rules.clone(),
        });
        let tasks = Tasks {
            log: log.clone(),
            views: views.clone(),
            rules: rules.clone(),
            plans: caches.plans.clone(),
            graphs: caches.graphs.clone(),
        };

        Self {
            alerts: Alerts { log: log.clone() },
            devices: Devices {
                log: log.clone(),
                views: views.clone(),
                link: link.clone(),
            },
            maps: Maps {
                log: log.clone(),
                views: views.clone(),
                rules: rules.clone(),
                plans: caches.plans.clone(),
                graphs: caches.graphs.clone(),
            },
            missions: Missions {
                log: log.clone(),
                views: views.clone(),
                plans: caches.plans.clone(),
                graphs: caches.graphs.clone(),
            },
            replays: Replays { log: log.clone() },
            robots: Robots {
                log: log.clone(),
                rules: rules.clone(),
                messenger: messenger.clone(),
            },
            routes: Routes {
                log: log.clone(),
                graphs: caches.graphs.clone(),
            },
            schedules: Schedules {
                tasks: tasks.clone(),
            },
            simulations: Simulations { log: log.clone() },
            tasks,
            teaching: Teaching {
                log: log.clone(),
                views: views.clone(),
                link: link.clone(),
                rules: rules.clone(),
                plans: caches.plans.clone(),
                messenger,
            },
            traffic: Traffic { log: log.clone() },
            studies: Studies::new(log.clone(), views.clone()),
            users: Users::new(log.clone()),
            webhooks: Webhooks { log: log.clone() },
            log,
            views,
            link,
            rules,
            caches,
        }
    }
}
