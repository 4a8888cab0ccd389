//! The work on a map grows with its size and no faster, whatever Postgres believes of the data.

use crate::harness::*;

const SIDE: usize = 30;
/// Writing an element, and drawing it if it is a path, reads this many rows at most.
const MAX_READS_PER_ELEMENT: i64 = 20;

/// How many rows of a table Postgres has read, by any index or by none.
async fn rows_read(node: &Node, table: &str) -> i64 {
    let sql = "SELECT (seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes \
                                        WHERE relid = tables.relid))::bigint \
                 FROM pg_stat_user_tables tables WHERE relid = $1::regclass";
    let query = sqlx::query_scalar(sql).bind(table);
    query.fetch_one(&node.database().await).await.unwrap()
}

#[tokio::test]
async fn a_clone_that_the_statistics_know_nothing_of_reads_each_element_a_few_times() {
    let mut node = Node::start().await;
    let row = ".".repeat(SIDE);
    let site = Site::import(&node, grid(&[row.as_str(); SIDE], 1.0)).await;
    let element_count = site.named.len() as i64;
    node.until_readiness(json!({"ready": true})).await;
    node.sql("ANALYZE").await;

    node.post(&format!("/maps/{}/clone", site.id), json!({}))
        .await;
    node.until_readiness(json!({"ready": true})).await;

    // A session reports its counts when it ends.
    node.restart(nix::sys::signal::Signal::SIGINT);
    let reads = rows_read(&node, "read.map_elements").await;
    assert!(reads > element_count, "{reads}");
    assert!(reads < 2 * element_count * MAX_READS_PER_ELEMENT, "{reads}");
}
