use retrace_domain::map::{Device, Element, Node, Spot};

use crate::{Layout, LayoutChoice, read_layout};

/// The upper level is drawn twice as large, and a quarter turn round.
const HOUSE: &str = "name: House
lifts:
  Lift: {x: 100, y: 0, width: 2, depth: 2, level_doors: {Ground: [a], Upper: [a]}}
levels:
  Ground:
    elevation: 0
    fiducials: [[0, 0, west], [100, 0, east]]
    measurements: [[0, 2, {distance: [3, 10]}]]
    doors: [[3, 4, {name: [1, n]}]]
    lanes:
      - [0, 1, {bidirectional: [4, true], graph_idx: [2, 1], mutex: [1, aisle]}]
      - [1, 2, {bidirectional: [4, false], speed_limit: [3, 0.5]}]
    vertices:
      - [0, 0, 0, plug, {is_charger: [4, true]}]
      - [50, 0, 0, bay, {is_parking_spot: [4, true]}]
      - [100, 0, 0, \"\"]
      - [20, -10, 0, \"\"]
      - [20, 10, 0, \"\"]
  Upper:
    elevation: 3
    fiducials: [[0, 0, west], [0, 200, east]]
    lanes: [[0, 1, {}]]
    vertices: [[0, 200, 0, \"\"], [-40, 200, 0, 12]]
";

fn read(text: &str) -> Layout {
    read_layout(text.as_bytes(), &LayoutChoice::default()).unwrap()
}

fn refusal_of(text: &str) -> &'static str {
    let refusal = read_layout(text.as_bytes(), &LayoutChoice::default()).unwrap_err();
    refusal.code
}

fn named<'a>(layout: &'a Layout, name: &str) -> &'a Element {
    let mut elements = layout.elements.iter().map(|(_, element)| element);
    elements.find(|element| element.name() == name).unwrap()
}

fn node<'a>(layout: &'a Layout, name: &str) -> &'a Node {
    match named(layout, name) {
        Element::Node(node) => node,
        other => panic!("{other:?}"),
    }
}

fn guarded_by<'a>(layout: &'a Layout, name: &str) -> Vec<&'a str> {
    let Element::Device(Device { path_ids, .. }) = named(layout, name) else {
        panic!("{name} is no device");
    };
    let elements = layout.elements.iter();
    let guarded = elements.filter(|(id, _)| path_ids.contains(id));
    guarded.map(|(_, path)| path.name()).collect()
}

#[test]
fn a_level_is_laid_over_the_first_by_its_fiducials() {
    let house = read(HOUSE);

    let room = node(&house, "12");
    assert!(
        room.spot().distance(Spot::new(10.0, -2.0)) < 1e-9,
        "{room:?}"
    );
    assert_eq!(room.level.as_deref(), Some("Upper"));
}

#[test]
fn a_door_guards_the_lanes_that_cross_it_and_a_lift_joins_its_cabins() {
    let house = read(HOUSE);

    assert_eq!(guarded_by(&house, "n"), ["Ground-lane-0"]);
    assert_eq!(guarded_by(&house, "Lift"), ["Lift-Ground-Upper"]);
    assert!(matches!(named(&house, "aisle"), Element::Zone(zone) if zone.capacity == Some(1)));
    assert!(node(&house, "bay").is_parking);
}

#[test]
fn no_robot_waits_at_a_vertex_in_a_doorway() {
    let house = read(&HOUSE.replace("[20, ", "[49, "));

    assert_eq!(guarded_by(&house, "n"), ["Ground-lane-0", "Ground-lane-1"]);
    let zone = named(&house, "Pass-through points");
    assert!(matches!(zone, Element::Zone(zone) if zone.no_stopping));
}

#[test]
fn no_robot_drives_into_a_shaft_where_the_lift_takes_none() {
    let house = read(&HOUSE.replace(", Upper: [a]", ""));

    assert!(!node(&house, "Ground-2").is_active);
    assert!(!node(&house, "Upper-0").is_active);
}

#[test]
fn degrees_become_metres_east_and_north() {
    let park = read(
        "coordinate_system: wgs84
levels:
  L1:
    lanes: [[0, 1, {}]]
    vertices: [[10, 60, 0, gate], [10.001, 60.001, 0, shed]]",
    );

    let shed = node(&park, "shed");
    assert!(
        shed.spot().distance(Spot::new(55.8, 111.4)) < 0.05,
        "{shed:?}"
    );
}

#[test]
fn a_building_reads_the_same_however_it_was_saved() {
    let saved = format!(
        "\u{feff}{}",
        HOUSE.replace('\n', "\r\n").replace("true", "TRUE")
    );

    for saved in [saved, HOUSE.replace('\n', "\r")] {
        assert!(super::is_building(&saved));
        assert_eq!(node(&read(&saved), "bay"), node(&read(HOUSE), "bay"));
    }
}

#[test]
fn a_doubtful_building_is_refused_with_the_cause() {
    assert_eq!(
        refusal_of(&HOUSE.replace("Upper: [a]", "Attic: [a]")),
        "unknown_level"
    );
    assert_eq!(
        refusal_of(&HOUSE.replace("[1, 2, {", "[1, 9, {")),
        "dangling_reference"
    );
    assert_eq!(
        refusal_of(&HOUSE.replace("measurements", "walls")),
        "missing_field"
    );
    assert_eq!(
        refusal_of(&HOUSE.replace("[50, 0,", "[.nan, 0,")),
        "out_of_range"
    );
}

#[test]
fn yaml_that_expands_without_bound_is_refused() {
    let mut file = "a0: &a0 [x, x, x, x, x, x, x, x]\n".to_owned();
    for depth in 1..20 {
        let below = format!("*a{}, ", depth - 1).repeat(8);
        file.push_str(&format!("a{depth}: &a{depth} [{below}]\n"));
    }

    assert_eq!(refusal_of(&format!("{file}{HOUSE}")), "malformed");
}
