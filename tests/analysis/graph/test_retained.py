"""Retained bytes, with networkx as the judge."""

import networkx as nx
from hypothesis import given, settings
from hypothesis import strategies as st

import graphaudit
from graphaudit._formats.protobuf.schema import message_class
from tests.support.environments import SAMPLES


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sets(st.integers(0, 30), max_size=3)), min_size=1, max_size=25))
@settings(derandomize=True, deadline=None, max_examples=60)
def test_against_networkx(tmp_path_factory, layout):
    names = [f"{scope}/n{index}" for index, (scope, _) in enumerate(layout)]
    graph, needs = message_class("GraphDef")(), nx.DiGraph()
    for index, (name, (_, sources)) in enumerate(zip(names, layout, strict=True)):
        inputs = [names[source % index] for source in sources if index]
        graph.node.add(name=name, op="AddN", input=inputs)
        needs.add_node(name)
        needs.add_edges_from((name, source) for source in inputs)
    needs.add_edges_from([("root", name) for name in names if not needs.in_degree(name)])
    path = tmp_path_factory.mktemp("retained") / "graph.pb"
    path.write_bytes(graph.SerializeToString())
    retained = graphaudit.size(path, top=0).retained

    def lost_without(removed):
        return len(names) - len(nx.descendants(nx.restricted_view(needs, removed, []), "root"))

    scopes = {name[0] for name in names}
    assert {group.name: group.nodes for group in retained["scope"]} == {
        scope: lost_without([name for name in names if name[0] == scope]) for scope in scopes
    }
    tops = [name for name, owner in nx.immediate_dominators(needs, "root").items() if owner == "root" != name]
    assert {group.name: group.nodes for group in retained["node"]} == {name: lost_without([name]) for name in tops}


def test_the_leaked_copies_exist_only_for_the_model_that_reads_them():
    result = graphaudit.size(SAMPLES / "nfm_leak", top=0)
    retained = {group.name: group.bytes for group in result.retained["scope"]}
    assert retained["nfm_*"] > result.constant_bytes * 0.75 > 20 * retained["save"]
    assert sum(group.nodes for group in result.retained["node"]) == result.nodes
