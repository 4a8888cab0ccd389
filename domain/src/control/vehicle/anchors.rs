//! Sends a robot the QR anchors of its map: when it comes onto a version, and each time that it
//! connects, because it may have restarted.

use crate::{
    DateTime, MapVersionId,
    control::{Decision, Inputs},
    robot::{Robot, RobotCommand},
};

/// Even with the longest codes, this many fit into a message of the default size.
const ANCHORS_PER_MESSAGE: usize = 1000;

#[derive(Debug, Clone, Default)]
pub(super) struct AnchorDelivery {
    last_seen: Option<Occasion>,
    /// The robot has anchors from us, which an empty list must then take away.
    has_sent_any: bool,
}

/// When any of this changes, the anchors are due again.
#[derive(Debug, Clone, PartialEq)]
struct Occasion {
    version: MapVersionId,
    online_since: DateTime,
    announced_at: Option<DateTime>,
}

impl AnchorDelivery {
    pub(super) fn tick(&mut self, inputs: &Inputs, robot: &Robot) -> Option<Decision> {
        let map = &inputs.fleet.graph_in_use(robot, robot.map()?)?.map;
        let version = map.header.map_version_id;
        let occasion = Occasion {
            version,
            online_since: robot.since,
            announced_at: inputs.observation(robot).announced_at,
        };
        if self.last_seen.as_ref() == Some(&occasion) {
            return None;
        }
        self.last_seen = Some(occasion);

        let anchors: Vec<_> = map.anchors().map(|(id, one)| (id, one.clone())).collect();
        let mut parts: Vec<&[_]> = anchors.chunks(ANCHORS_PER_MESSAGE).collect();
        if anchors.is_empty() && self.has_sent_any {
            parts.push(&[]);
        }
        self.has_sent_any = !anchors.is_empty();

        inputs.decide(|transaction| {
            for part in parts {
                transaction.tell(robot, &RobotCommand::ListAnchors(version, part.to_vec()))?;
            }
            Ok(())
        })
    }
}
