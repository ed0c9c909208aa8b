import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel

from dendsom_avalanche import PooledSOMClassifier
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.learners.discriminant import Discriminant, Ridge
from dendsom_avalanche.learners.patch_features import PatchFeatures


def small(**changes):
    defaults = {"map_shape": (2, 3), "grid": 2, "warm_up": 40, "random_state": 0}
    return PooledSOMClassifier(**defaults | changes)


def log_proba(model, x, **options):
    return log_softmax(model.decision_function(x, **options), axis=1)


@pytest.fixture(scope="module")
def data(digits):
    return digits.train_x[:300], digits.train_y[:300], digits.test_x[:40]


def plain_features(image, extractor):
    """One patch and one pooling window at a time."""
    design, (rows, columns) = extractor.design, extractor.design.fields.grid
    pooled, weights = np.zeros((*design.cells, 2 * design.units)), np.zeros(design.cells)
    for field in range(design.fields.count):
        patch = image[:, *design.fields.window(field)].flatten()
        response = (
            (patch - patch.mean()) / np.sqrt(patch.var() + extractor._floor) @ extractor._filters
        )
        active = np.maximum(0, np.concatenate([response, -response]) - design.threshold)
        position = (np.array(divmod(field, columns)) + 0.5) / (rows, columns) * design.cells
        for cell in np.ndindex(design.cells):
            weight = np.exp(-np.sum((position - 0.5 - cell) ** 2) / (2 * 0.5**2))
            pooled[cell] += weight * active
            weights[cell] += weight
    return np.sqrt(pooled / weights[..., None]).ravel()


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize(("shape", "patch"), [((1, 7, 11), (3, 2)), ((3, 9, 5), 4)])
def test_features_agree_with_plain_loops(shape, patch, mirror):
    images = np.random.default_rng(0).random((20, *shape), np.float32)
    design = small(patch_size=patch, grid=3, mirror=mirror).check_settings(shape)
    extractor = PatchFeatures(design, images.reshape(20, -1), seed=0)
    views = [images[0], images[0, ..., ::-1]] if mirror else [images[0]]
    expected = np.mean([plain_features(view, extractor) for view in views], axis=0)
    assert_allclose(extractor(images.reshape(20, -1))[0], expected, atol=1e-3)


def test_hidden_features_approximate_a_gaussian_kernel_on_the_pooled_ones(data):
    images = data[0][::10].reshape(30, -1)
    plain, hidden = (
        PatchFeatures(small(hidden=count).check_settings((8, 8)), images, seed=0)(images)
        for count in (0, 20_000)
    )
    length = np.linalg.norm(plain, axis=1).mean()
    expected = rbf_kernel(plain / length, gamma=0.5)
    assert_allclose(euclidean_distances(hidden) ** 2 / 20_000, 1 - expected, rtol=0.1, atol=1e-4)


def test_the_map_finds_the_patterns_of_the_patches():
    stripes = np.resize(np.float32([0, 1]), (6, 6))
    images = np.stack([stripes, stripes.T]).reshape(2, -1)
    extractor = PatchFeatures(small(patch_size=2).check_settings((6, 6)), images, seed=0)
    patterns = np.array([[1, -1, 1, -1], [1, 1, -1, -1]]) / 2
    assert (abs(patterns @ extractor.units.T).max(axis=1) > 0.99).all()


@pytest.mark.parametrize("pieces", [[], [1, 2, 70, 75, 199]])
def test_the_discriminant_equals_batch_lda(pieces):
    random = np.random.default_rng(0)
    groups = np.sort(random.integers(3, size=200))
    rows = (random.standard_normal((200, 37)) + groups[:, None] + 50).astype(np.float32)
    discriminant = Discriminant(origin=rows[:5].mean(axis=0))
    for piece in np.split(np.arange(200), pieces):
        discriminant.update(rows[piece], groups[piece])

    means = np.array([rows[groups == group].mean(axis=0, dtype=float) for group in range(3)])
    covariance = np.cov((rows - means[groups]).T, bias=True)
    precision = np.linalg.inv(covariance + 0.5 * covariance.trace() / 200 * np.eye(37))
    gaps = rows[:, None] - means
    expected = -np.einsum("ngi,ij,ngj->ng", gaps, precision, gaps) / 2
    found = discriminant.scores(rows, Ridge(0.5))
    assert_allclose(log_softmax(found, axis=1), log_softmax(expected, axis=1), rtol=2e-3, atol=1e-2)


def test_a_rare_class_survives_the_rounding_errors_of_a_long_stream():
    random = np.random.default_rng(0)
    mixing = random.standard_normal((4, 30))  # Most directions have no variance at all.

    def draw(count, group):
        return ((random.standard_normal((count, 4)) + 4 * group) @ mixing).astype(np.float32)

    discriminant = Discriminant(origin=draw(1, 1)[0])
    discriminant.update(draw(5, 1), np.ones(5, int))
    common = draw(1000, 0)
    for _ in range(2000):  # The same rounding errors, again and again.
        discriminant.update(common, np.zeros(1000, int))
    for group in (0, 1):
        assert (discriminant.scores(draw(200, group), Ridge(0)).argmax(axis=1) == group).all()


@pytest.mark.parametrize("cuts", [range(1, 300), [39, 40, 41], [7, 150]])
def test_batching_and_predictions_between_calls_change_nothing(data, cuts):
    x, y, queries = data
    model = small()
    for number, rows in enumerate(np.split(np.arange(300), cuts)):
        model.partial_fit(x[rows], y[rows])
        if number % 20 == 0:
            assert set(model.predict(queries)) <= set(y[: rows[-1] + 1])
    assert_allclose(
        log_proba(model, queries),
        log_proba(small().partial_fit(x, y), queries),
        rtol=1e-3,
        atol=0.05,
    )


def test_predictions_during_the_warm_up_equal_those_of_a_shorter_warm_up(data):
    x, y, queries = data
    early = small(warm_up=500).fit(x[:90], y[:90])
    assert early.held == 90
    assert_array_equal(
        log_proba(early, queries), log_proba(small(warm_up=90).fit(x[:90], y[:90]), queries)
    )
    assert early.partial_fit(x, y).partial_fit(x[:110], y[:110]).held == 0


def test_after_the_warm_up_the_order_of_classes_does_not_matter(data):
    x, y, queries = data
    order = np.concatenate([np.arange(40), 40 + np.argsort(-y[40:])])
    mixed, ordered = small().partial_fit(x, y), small().partial_fit(x[order], y[order])
    assert_allclose(log_proba(ordered, queries), log_proba(mixed, queries), rtol=1e-3, atol=0.05)


def test_state_size_is_constant_and_a_copy_resumes_training(data):
    x, y, queries = data
    model = small().fit(x, y)
    model.predict(queries)
    stored = pickle.dumps(model)
    copy = pickle.loads(stored)
    for _ in range(5):
        model.partial_fit(x, y), copy.partial_fit(x, y)
    assert len(pickle.dumps(model)) == pytest.approx(len(stored), abs=50)
    assert_array_equal(log_proba(copy, queries), log_proba(model, queries))


def test_tasks_may_reuse_labels_and_predict_only_their_own(digits):
    def name(y):
        return np.where(y == 9, "nine", np.where(y % 2, "odd", "even"))

    x, y, tasks = digits.test_x, name(digits.test_y), digits.test_y // 2
    model = small(map_shape=4).fit(digits.train_x, name(digits.train_y), task=digits.train_y // 2)
    assert model.score(x, y, task=tasks) > 0.98
    assert model.score(x, y) > 0.95
    assert set(model.predict(x, task=4)) == {"even", "nine"}
    with pytest.raises(InputError, match="task 7 was never trained"):
        model.predict(x, task=7)


def test_the_scale_and_offset_of_pixels_do_not_matter(data):
    x, y, queries = data
    assert_array_equal(
        small().fit(64 * x + 100, y).predict(64 * queries + 100), small().fit(x, y).predict(queries)
    )


def test_blank_images_give_uniform_probabilities():
    blank = np.zeros((3, 8, 8), np.uint8)
    assert_allclose(small().fit(blank, [0, 1, 1]).predict_proba(blank), 0.5)


@pytest.mark.parametrize("hidden", [0, 30])
def test_it_learns_the_same_on_each_device(data, device, hidden):
    x, y, queries = data
    x, model = (x * 255).astype(np.uint8), small(mirror=True, hidden=hidden, device=device)
    for rows in np.split(np.arange(300), [30, 200, 210]):
        model.partial_fit(x[rows], y[rows])
    expected = log_proba(small(mirror=True, hidden=hidden).partial_fit(x, y), queries)
    assert_allclose(log_proba(model, queries), expected, rtol=1e-3, atol=0.05)
    model = pickle.loads(pickle.dumps(model)).set_params(device="cpu")
    assert_allclose(log_proba(model, queries), expected, rtol=1e-3, atol=0.05)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"map_shape": 100}, "80,000 features, beyond the limit"),
        ({"patch_size": 9}, "larger than the 8x8 image"),
        ({"hidden": 40_000}, "hidden must be an integer from 0 to 32,768"),
        ({"ridge": -1}, "ridge must be"),
        ({"threshold": 2}, "have changed since training began"),
    ],
)
def test_invalid_parameters_leave_the_model_unchanged(data, changes, message):
    x, y, queries = data
    model = small().fit(x, y)
    before = log_proba(model, queries)
    with pytest.raises(InputError, match=message):
        model.set_params(**changes).partial_fit(x, y + 10)
    assert_array_equal(log_proba(model.set_params(**small().get_params()), queries), before)
