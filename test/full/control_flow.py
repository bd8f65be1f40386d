"""The functions of control-gradients.test.ts, written in TensorFlow."""

import tensorflow as tf


def branch(x):
    total = tf.reduce_sum(x)
    return tf.cond(total > 0, lambda: x * x * total, lambda: tf.sin(x) * x)


def choice(x):
    index = tf.argmax(x, output_type=tf.int32)
    return tf.switch_case(index, [lambda: -x, lambda: tf.exp(x), lambda: x * tf.reduce_max(x)])


def loop(x, step=lambda y: y):
    return tf.while_loop(
        lambda y: tf.reduce_sum(tf.abs(y)) < 20,
        lambda y: [y * 1.5 + step(tf.tanh(y) * x) * 0.1],
        [x],
    )[0]


def branch_in_loop(x):
    return loop(x, branch)


def scan(x):
    return tf.scan(lambda state, item: tf.sin(state * item) + item, x, tf.reduce_sum(x))
