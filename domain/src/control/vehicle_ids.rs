//! Which robot id each vehicle has. It is `<manufacturer>_<serial number>`, made fit for an id. Two
//! vehicles may come to the same text that way, and the later one then gets a number after it.

use imbl::{OrdMap, OrdSet};

use crate::{RobotId, id::MAX_ROBOT_ID_BYTES};

/// A vehicle's manufacturer and serial number.
pub type VehicleName = (String, String);

#[derive(Debug, Clone, Default)]
pub struct VehicleIds {
    by_name: OrdMap<VehicleName, RobotId>,
    taken: OrdSet<RobotId>,
}

impl VehicleIds {
    /// No more vehicles than this get an id.
    pub const LIMIT: usize = 50_000;

    pub(super) fn get(&self, name: &VehicleName) -> Option<&RobotId> {
        self.by_name.get(name)
    }

    pub fn insert(&mut self, name: VehicleName, id: RobotId) {
        self.taken.insert(id.clone());
        self.by_name.insert(name, id);
    }

    pub(super) fn taken_here_but_not_in(&self, other: &Self) -> OrdSet<RobotId> {
        self.taken.clone().relative_complement(other.taken.clone())
    }

    /// The first id for a name that neither a vehicle nor another robot has.
    pub(super) fn first_free(
        &self,
        (manufacturer, serial_number): &VehicleName,
        is_of_another_robot: impl Fn(&RobotId) -> bool,
    ) -> Option<RobotId> {
        if self.by_name.len() >= Self::LIMIT {
            return None;
        }
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        let plain: String = format!("{manufacturer}_{serial_number}")
            .chars()
            .map(|letter| if is_allowed(letter) { letter } else { '-' })
            .collect();

        let numbers = (2..=Self::LIMIT).map(|number| format!("-{number}"));
        let mut candidates = [String::new()]
            .into_iter()
            .chain(numbers)
            .filter_map(|suffix| {
                let length = plain.len().min(MAX_ROBOT_ID_BYTES - suffix.len());
                format!("{}{suffix}", &plain[..length]).parse().ok()
            });
        candidates.find(|id| !self.taken.contains(id) && !is_of_another_robot(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vehicles_whose_names_read_alike_get_different_ids() {
        let long = "9".repeat(80);
        let names = [
            ("Acme", "SN.1"),
            ("Acme", "SN:1"),
            ("Acme", "SN-1"),
            ("Müller AG", "7"),
            ("A", &long),
            ("A", &format!("{long}0")),
        ];
        let mut ids = VehicleIds::default();

        let given = names.map(|(manufacturer, serial_number)| {
            let name = (manufacturer.to_owned(), serial_number.to_owned());
            let id = ids.first_free(&name, |_| false).unwrap();
            ids.insert(name, id.clone());
            id.to_string()
        });

        let expected = ["Acme_SN-1", "Acme_SN-1-2", "Acme_SN-1-3", "M-ller-AG_7"];
        assert_eq!(given[..4], expected);
        assert_eq!(given[4], format!("A_{}", &long[..62]));
        assert_eq!(given[5], format!("A_{}-2", &long[..60]));
    }
}
