"""Uses rewritten models in plain TensorFlow, and prints what goes wrong with each as JSON.

Usage: use_rewritten.py ORIGINALS REWRITES, where REWRITES/MODE/CASE is the rewrite of ORIGINALS/CASE.
"""

import glob
import json
import os
import sys
import tempfile
import traceback

import numpy as np
from graph_mode import tf


class Use:
    def __init__(self, original, rewritten):
        self.original, self.rewritten = original, rewritten
        with open(os.path.join(original, "case.json")) as file:
            self.case = json.load(file)
        self.expected = dict(np.load(os.path.join(original, "expected.npz"), allow_pickle=True))
        self.feeds = {name: self.expected["feed/" + name] for name in self.case["feeds"]}

    def session(self):
        """Without the optimiser, which treats constants and variables differently."""
        config = tf.ConfigProto(device_count={"CPU": self.case.get("cpu_devices", 1)}, intra_op_parallelism_threads=1)
        config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
        rewriting = config.graph_options.rewrite_options
        rewriting.constant_folding = rewriting.arithmetic_optimization = rewriting.OFF
        if hasattr(rewriting, "disable_meta_optimizer"):
            rewriting.disable_meta_optimizer = True
        return tf.Session(graph=tf.Graph(), config=config)

    def load(self, session, folder):
        """Returns the Saver and the checkpoint that is yet to be restored, if any."""
        path = os.path.join(folder, self.case["path"]) if folder == self.original else folder
        if self.case["kind"] == "saved_model":
            meta = tf.saved_model.loader.load(session, self.case["tags"], path)
            assert "serving_default" in meta.signature_def
            return None, None
        if path.endswith(".pb"):
            with open(path, "rb") as file:
                tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
            return None, None
        prefix = path if folder == self.original else tf.train.latest_checkpoint(folder)
        return tf.train.import_meta_graph(prefix + ".meta"), prefix

    def outputs(self, session):
        """The fetches before and after two steps of training."""
        session.run(self.case["init_ops"])
        results = session.run(self.case["fetches"], self.feeds)
        for _ in range(2 if self.case["train_op"] else 0):
            session.run(self.case["train_op"], self.feeds)
        return results + session.run(self.case["fetches"], self.feeds)

    def restored(self, folder, prepare=None):
        with self.session() as session:
            saver, prefix = self.load(session, folder)
            if prepare:
                prepare(session)
            if saver:
                saver.restore(session, prefix)
            return self.outputs(session), {op.name for op in session.graph.get_operations()}

    def fresh(self, folder, feeds):
        with self.session() as session:
            self.load(session, folder)
            session.run(self.case.get("global_init_op") or tf.global_variables_initializer(), feeds)
            return self.outputs(session)

    def same(self, left, right):
        assert len(left) == len(right)
        for name, first, second in zip(self.case["fetches"] * 2, map(np.asarray, left), map(np.asarray, right)):
            assert (first.dtype, first.shape) == (second.dtype, second.shape), name
            if self.case.get("deterministic", True):
                assert (
                    first.tolist() == second.tolist() if first.dtype == object else first.tobytes() == second.tobytes()
                ), name

    def check(self, mode):
        wanted, names = self.restored(self.original)
        got, new_names = self.restored(self.rewritten)
        self.same(wanted, got)
        # Under `run`, v2 control flow is built in its stateful form, whose helper ops have other names.
        assert names <= new_names or (mode == "run" and "control_flow_v2" in self.original)
        if self.case["kind"] == "saved_model":
            return
        if mode == "variable" or any(
            word in os.path.basename(self.original) for word in ("saver", "sharded", "nfm", "estimator")
        ):
            self.check_saving_again(wanted)
        if mode == "placeholder":
            feeds = dict(np.load(os.path.join(self.rewritten, "constants.npz"), allow_pickle=False))
            self.same(self.fresh(self.original, {}), self.fresh(self.rewritten, feeds))
            return
        self.same(
            wanted, self.restored(self.rewritten, lambda session: session.run(tf.global_variables_initializer()))[0]
        )
        try:
            fresh = self.fresh(self.rewritten, {})
        except tf.errors.OpError:
            return
        self.same(self.fresh(self.original, {}), fresh)

    def check_saving_again(self, wanted):
        """What any full Saver writes, every other must restore."""
        with tempfile.TemporaryDirectory() as scratch:
            with self.session() as session:
                saver, prefix = self.load(session, self.rewritten)
                saver.restore(session, prefix)
                names = {op.name for op in session.graph.get_operations()}
                scopes = [scope for scope in ("best", "unlisted") if scope + "/restore_all" in names]
                for scope in scopes:
                    session.run(scope + "/control_dependency", {scope + "/Const:0": os.path.join(scratch, scope)})
                tf.train.Saver().save(session, os.path.join(scratch, "new"), write_meta_graph=False)
                saver.save(session, os.path.join(scratch, "main"))
            self.same(wanted, self.restored(scratch)[0])
            for written_by, scope in (
                [("new", None)] + [(scope, None) for scope in scopes] + [("main", scope) for scope in scopes]
            ):
                with self.session() as session:
                    saver, _ = self.load(session, self.rewritten)
                    path = os.path.join(scratch, written_by)
                    session.run(scope + "/restore_all", {scope + "/Const:0": path}) if scope else saver.restore(
                        session, path
                    )
                    self.same(wanted, self.outputs(session))


if __name__ == "__main__":
    problems = {}
    for rewritten in sorted(glob.glob(os.path.join(sys.argv[2], "*", "*"))):
        mode, case = rewritten.split(os.sep)[-2:]
        problems[mode + "/" + case] = None
        try:
            Use(os.path.join(sys.argv[1], case), rewritten).check(mode)
        except Exception:
            problems[mode + "/" + case] = traceback.format_exc()[-2500:]
    print(json.dumps(problems))
