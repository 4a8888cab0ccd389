//! Keeps one traffic incident open for each blocked robot, and none for any other.

use super::standstill::Diagnosis;
use crate::{
    Refusal,
    control::{Decision, Inputs, Transaction, traffic::Wait},
    traffic::incident::{Event, Resolve, TrafficIncident},
};

pub(super) fn reconcile(inputs: &Inputs, diagnoses: &[Diagnosis<'_>]) -> Vec<Decision> {
    let blocked: Vec<&Diagnosis<'_>> = diagnoses
        .iter()
        .filter(|diagnosis| diagnosis.is_blocked)
        .collect();
    let open: Vec<&TrafficIncident> = inputs.fleet.all().collect();
    let mut decisions = Vec::new();

    for incident in &open {
        let is_still_blocked = blocked
            .iter()
            .any(|diagnosis| diagnosis.robot.robot_id == incident.robot_id);
        if !is_still_blocked {
            decisions.extend(inputs.execute::<TrafficIncident>(&incident.incident_id, Resolve));
        }
    }

    for diagnosis in blocked {
        let robot_id = &diagnosis.robot.robot_id;
        let has_incident = open.iter().any(|incident| incident.robot_id == *robot_id);
        if !has_incident && let Some(wait) = inputs.traffic.wait_of(robot_id) {
            decisions.extend(inputs.decide(|transaction| raise(transaction, diagnosis, wait)));
        }
    }
    decisions
}

fn raise(
    transaction: &mut Transaction,
    diagnosis: &Diagnosis<'_>,
    wait: &Wait,
) -> Result<(), Refusal> {
    let incident = TrafficIncident {
        incident_id: transaction.new_id(),
        map_version_id: wait.map_version_id,
        robot_id: diagnosis.robot.robot_id.clone(),
        blocked_by: wait.blockers.clone(),
        node_id: wait.node_id,
        node_name: wait.node_name.clone(),
        raised_at: transaction.now(),
        resolved_at: None,
    };
    transaction.correlate_with(&diagnosis.task.correlation_id);
    transaction.create::<TrafficIncident>(Event::IncidentRaised(incident))?;
    Ok(())
}
