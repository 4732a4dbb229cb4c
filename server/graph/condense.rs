//! Strongly connected components, which turn a graph with cycles into one that can be hashed bottom-up.

/// Each component comes after all that it points to. This is Tarjan's algorithm with a stack of its own, since an import
/// chain can be deeper than a thread's.
pub fn components(edges: &[Vec<u32>]) -> Vec<Vec<u32>> {
    const UNSEEN: u32 = u32::MAX;
    let mut order = vec![UNSEEN; edges.len()];
    let mut lowest = vec![UNSEEN; edges.len()];
    let mut placed = vec![false; edges.len()];
    let (mut open, mut components, mut count) = (Vec::new(), Vec::new(), 0);
    for start in 0..edges.len() {
        let mut path = if order[start] == UNSEEN { vec![(start, 0)] } else { continue };
        while let Some((node, edge)) = path.pop() {
            if edge == 0 {
                (order[node], lowest[node]) = (count, count);
                count += 1;
                open.push(node as u32);
            } else if let next = edges[node][edge - 1] as usize
                && !placed[next]
            {
                lowest[node] = lowest[node].min(lowest[next]);
            }
            if let Some(&next) = edges[node].get(edge) {
                path.push((node, edge + 1));
                if order[next as usize] == UNSEEN {
                    path.push((next as usize, 0));
                }
            } else if lowest[node] == order[node] {
                let first = open.iter().rposition(|&member| member as usize == node).unwrap_or(0);
                let component = open.split_off(first);
                component.iter().for_each(|&member| placed[member as usize] = true);
                components.push(component);
            }
        }
    }
    components
}
