//! Loading an aggregate from its stream: with the stock repository, upcasters and snapshots.

use cqrs_es::{
    EventStore,
    persist::{PersistedEventStore, SemanticVersionEventUpcaster},
};
use postgres_es::PostgresEventRepository;
use retrace_domain::{
    Entity, Root, Stamped,
    mission::Mission,
    user::{self, User},
};
use retrace_eventlog::{Append, Log, Metadata, NewEvent, Stream};

use crate::harness::*;

#[tokio::test]
async fn the_stock_repository_loads_our_streams_and_old_events_are_upcast() {
    let node = Node::start().await;
    let mission_id = node.mission("Stock", json!([wait_step(1.0)])).await;

    the_stock_repository_loads(&node, &mission_id).await;
    an_upcaster_applies_to_both_ways_of_loading(&node, &mission_id).await;
}

async fn the_stock_repository_loads(node: &Node, mission_id: &str) {
    let database = node.database().await;
    let repository = PostgresEventRepository::new(database);
    let store = PersistedEventStore::<_, Root<Mission>>::new_event_store(repository);

    let loaded = store.load_aggregate(mission_id).await.unwrap();

    let Root(mission) = loaded.aggregate;
    assert_eq!(mission.unwrap().published().unwrap().version, 1);
}

/// Pretends that `MissionCreated` has a version 2, whose upcaster renames the mission.
async fn an_upcaster_applies_to_both_ways_of_loading(node: &Node, mission_id: &str) {
    let rename = |payload: Value| {
        let renamed = payload.to_string().replace("Stock", "Upcast");
        serde_json::from_str(&renamed).unwrap()
    };
    let upcaster = SemanticVersionEventUpcaster::new("MissionCreated", "2", Box::new(rename));
    let log = Log::open(&node.database_url(), vec![Box::new(upcaster)])
        .await
        .unwrap();

    let latest = log.load::<Root<Mission>>(mission_id).await;
    let by_time_travel = log.load_at(mission_id, i64::MAX).await;

    for loaded in [latest, by_time_travel] {
        let Root(mission) = loaded.unwrap().aggregate;
        assert_eq!(mission.unwrap().details.name, "Upcast");
    }
}

#[tokio::test]
async fn a_long_stream_is_loaded_from_a_snapshot_with_the_same_result() {
    let node = Node::start().await;
    let admin = node.get("/auth/me").await;
    let mut stream = UserStream {
        database_url: node.database_url(),
        user_id: id_of(&admin, "userId"),
        length: 1,
    };

    // Loading a long stream leaves a snapshot.
    stream.append_password_changes(600).await;
    assert_eq!(stream.load_generation().await, 600);
    assert_eq!(node.count("stream_snapshots").await, 1);

    // Later events are applied on top of it, once each.
    stream.append_password_changes(3).await;
    assert_eq!(stream.load_generation().await, 603);

    // A snapshot that cannot be read is passed over.
    node.sql("UPDATE stream_snapshots SET state = '{}'").await;
    assert_eq!(stream.load_generation().await, 603);
}

/// The events of one user. Each use opens the log anew, so that no cache can answer a load.
struct UserStream {
    database_url: String,
    user_id: String,
    length: i64,
}

impl UserStream {
    async fn open_log(&self) -> Log {
        Log::open(&self.database_url, Vec::new()).await.unwrap()
    }

    async fn append_password_changes(&mut self, count: i64) {
        let change = Stamped {
            at: chrono::Utc::now(),
            by: None,
            change: user::Event::PasswordChanged {},
        };
        let events = (0..count)
            .map(|_| NewEvent::new(&change, &Metadata::default()).unwrap())
            .collect();
        let append = Append {
            streams: vec![Stream {
                aggregate_type: User::TYPE,
                aggregate_id: self.user_id.clone(),
                expected: self.length,
                events,
            }],
            ..Append::default()
        };

        let log = self.open_log().await;
        log.append(append).await.unwrap();
        self.length += count;
    }

    /// The generation rises with each change of password, so it counts the events applied.
    async fn load_generation(&self) -> u32 {
        let log = self.open_log().await;
        let loaded = log.load::<Root<User>>(&self.user_id).await.unwrap();
        let Root(user) = loaded.aggregate;
        user.unwrap().generation
    }
}
