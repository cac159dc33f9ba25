//! Choosing the element that holds the main content, and those in it that are clutter.

use super::line::{Line, PROSE};
use super::outline::Node;
use super::role::Role;

/// What is left of prose for each element that it has to share with other prose.
const DECAY: f32 = 0.75;
/// A teaser has no more bytes of prose than this.
const TEASER: f32 = 500.0;

/// What stands in an element, with the elements within it.
#[derive(Clone, Copy, Default)]
struct Sums {
    weight: f32,
    linked: f32,
    /// The weight and the bytes outside clutter.
    clean_weight: f32,
    clean_bytes: f32,
    /// The weight, less for what is far beneath it or in clutter.
    score: f32,
    /// The greatest weight among its children.
    heaviest: f32,
}

/// What has become of each element.
pub(super) struct Blocks {
    pub is_inside: Vec<bool>,
    pub is_dropped: Vec<bool>,
}

impl Blocks {
    /// `headline` is the element of the page's headline.
    pub fn choose(nodes: &[Node], lines: &[Line], headline: Option<usize>) -> Self {
        let mut nodes = nodes.to_vec();
        mark_teasers(&mut nodes, lines);
        // Whatever its name, an element around the headline is no clutter.
        for index in headline.map(|node| ancestors(&nodes, node)).unwrap_or_default() {
            if nodes[index].role.is_clutter() {
                nodes[index].role = Role::Plain;
            }
        }
        let sums = sums(&nodes, lines);
        let root = widen(&nodes, &sums, best(&nodes, &sums, headline.is_some()));
        let (mut is_inside, mut is_dropped) =
            (vec![root == 0; nodes.len()], vec![false; nodes.len()]);
        let above = ancestors(&nodes, root);
        // As in a gallery, whose captions are all that it has to say.
        let keeps_asides = sums[root].clean_weight * 5.0 < sums[root].weight;
        for (index, &Node { parent, role }) in nodes.iter().enumerate().skip(1) {
            let Sums { weight, linked, .. } = sums[index];
            let is_minor = weight * 2.0 <= sums[root].weight;
            let is_clutter = match role {
                Role::Noise => true,
                Role::Aside => is_minor && !(keeps_asides && is_inside[parent]),
                Role::Passage | Role::Heading | Role::Headline => false,
                Role::Plain | Role::Content | Role::Main => is_minor && linked > 1.5 * weight,
            };
            is_inside[index] = index == root || is_inside[parent];
            is_dropped[index] =
                (is_clutter || is_dropped[parent]) && above.binary_search(&index).is_err();
        }
        Self { is_inside, is_dropped }
    }
}

/// The element and those around it, in ascending order.
fn ancestors(nodes: &[Node], node: usize) -> Vec<usize> {
    let up = std::iter::successors(Some(node), |&at| (at > 0).then(|| nodes[at].parent));
    let mut path = Vec::from_iter(up);
    path.reverse();
    path
}

/// Three or more siblings that each open with a link and say a little more point to other pages.
fn mark_teasers(nodes: &mut [Node], lines: &[Line]) {
    // The first line, the number of lines and the weight of each element.
    let mut held = vec![(usize::MAX, 0, 0.0); nodes.len()];
    let add = |sum: &mut (usize, usize, f32), part: (usize, usize, f32)| {
        *sum = (sum.0.min(part.0), sum.1 + part.1, sum.2 + part.2);
    };
    for (index, line) in lines.iter().enumerate() {
        add(&mut held[line.node], (index, 1, line.weight()));
    }
    let (mut teasers, mut counts) = (Vec::new(), vec![0; nodes.len()]);
    for (index, node) in nodes.iter().enumerate().skip(1).rev() {
        let own @ (first, count, weight) = held[index];
        add(&mut held[node.parent], own);
        let opening = || lines[first..].iter().take(count.min(3));
        // The items of a list or a table in a text open with links too, but not with headings.
        let is_title = |line: &Line| {
            let is_set_apart = node.role != Role::Passage || nodes[line.node].role == Role::Heading;
            line.is_link() && line.linked > 20 && is_set_apart
        };
        if count > 1 && weight < TEASER && opening().any(is_title) {
            teasers.push(index);
            counts[node.parent] += 1;
        }
    }
    for index in teasers {
        if counts[nodes[index].parent] >= 3 && !nodes[index].role.is_clutter() {
            nodes[index].role = Role::Aside;
        }
    }
}

fn sums(nodes: &[Node], lines: &[Line]) -> Vec<Sums> {
    let mut sums = vec![Sums::default(); nodes.len()];
    for line in lines {
        let sum = &mut sums[line.node];
        sum.weight += line.weight();
        sum.linked += line.linked as f32;
        sum.clean_bytes += (line.plain + line.linked) as f32;
        (sum.score, sum.clean_weight) = (sum.weight, sum.weight);
    }
    for (index, &Node { parent, role }) in nodes.iter().enumerate().skip(1).rev() {
        let (child, sum) = (sums[index], &mut sums[parent]);
        sum.weight += child.weight;
        sum.linked += child.linked;
        sum.heaviest = sum.heaviest.max(child.weight);
        if !role.is_clutter() {
            sum.clean_weight += child.clean_weight;
            sum.clean_bytes += child.clean_bytes;
        }
        let share = match role {
            Role::Noise => 0.0,
            Role::Aside => 0.2,
            Role::Passage | Role::Heading | Role::Headline => 1.0,
            // A mere wrapper is no step further away.
            _ if child.heaviest > 0.95 * child.weight => 1.0,
            _ => DECAY,
        };
        sum.score += child.score * share;
    }
    sums
}

/// The element with the most prose close beneath it.
fn best(nodes: &[Node], sums: &[Sums], has_headline: bool) -> usize {
    let main = (0..nodes.len()).find(|&it| nodes[it].role == Role::Main && sums[it].weight > 0.0);
    let (mut trust, mut is_main) = (vec![1.0_f32; nodes.len()], vec![main.is_none(); nodes.len()]);
    let mut best = (0, 0.0);
    for (index, &Node { parent, role }) in nodes.iter().enumerate() {
        is_main[index] = is_main[parent] || Some(index) == main;
        // The text may stand in what only looks like clutter, unless the page shows where it is.
        trust[index] = match role {
            _ if Some(index) == main => 1.0,
            Role::Noise | Role::Aside if !is_main[index] => 0.0,
            Role::Noise if has_headline => 0.0,
            Role::Noise => trust[parent].min(0.1),
            Role::Aside => trust[parent].min(0.3),
            _ => trust[parent],
        };
        let Sums { score, clean_weight, .. } = sums[index];
        let score = trust[index]
            * match role {
                Role::Passage | Role::Heading | Role::Headline => 0.0,
                _ if !is_main[index] => 0.5 * score.min(clean_weight) - PROSE as f32,
                Role::Content | Role::Main => 1.25 * score,
                _ => score,
            };
        if score >= best.1 && score > 0.0 {
            best = (index, score);
        }
    }
    best.0
}

/// An element further up, if what it adds is much and nearly all prose: the text has more parts.
fn widen(nodes: &[Node], sums: &[Sums], best: usize) -> usize {
    let mut root = best;
    let above = ancestors(nodes, best);
    let outermost = above.iter().position(|&index| nodes[index].role.is_content());
    let above = &above[outermost.unwrap_or(0)..];
    // A few words say too little of where the content is.
    if sums[best].weight < PROSE as f32 {
        return above[0];
    }
    for &index in above.iter().rev() {
        let gain = sums[index].clean_weight - sums[root].clean_weight;
        let bytes = sums[index].clean_bytes - sums[root].clean_bytes;
        if gain > 0.2 * sums[root].clean_weight && gain > 0.7 * bytes {
            root = index;
        }
        if nodes[index].role.is_clutter() {
            break;
        }
    }
    root
}
