"""Resizing, sampling and object detection against ONNX Runtime and NumPy."""

import itertools

import numpy as np
from onnx_reference import onnx, relaid
from value_tests import values_of

f32 = np.float32


@values_of("image.resize2d dyn.image.resize2d image.crop_and_resize dyn.nn.upsampling")
def test_resize(calls):
    x, sizes = calls.floats(1, 2, 5, 7), np.array([1, 2, 9, 4])
    methods = [("linear", "linear"), ("cubic", "cubic"), ("nearest_neighbor", "nearest")]
    for (method, mode), transformation in itertools.product(
        methods, ["half_pixel", "align_corners", "asymmetric"]
    ):
        want = onnx(
            "Resize",
            x,
            None,
            None,
            sizes,
            mode=mode,
            coordinate_transformation_mode=transformation,
            cubic_coeff_a=-0.5,
        )
        text = f'method="{method}", coordinate_transformation_mode="{transformation}", rounding_method="round_prefer_floor"'
        calls.add(f"image.resize2d($0, size=[9, 4], {text})", [x], want)
    want = onnx("Resize", x, None, None, sizes, mode="cubic", exclude_outside=1)
    call = 'image.resize2d($0, size=[9, 4], method="cubic", cubic_alpha=-0.75f, cubic_exclude=1, layout="NCHW2c")'
    calls.add(call, [relaid(x, "NCHW", "NCHW2c")], relaid(want, "NCHW", "NCHW2c"), dynamic=(2, 3))
    cropping = {
        "mode": "linear",
        "coordinate_transformation_mode": "tf_crop_and_resize",
        "extrapolation_value": 9.0,
    }
    want = onnx("Resize", x, f32([0, 0, 0.2, -0.3, 1, 1, 1.3, 0.8]), None, sizes, **cropping)
    call = 'dyn.image.resize2d($0, $1, $2, coordinate_transformation_mode="tf_crop_and_resize", extrapolation_value=9f)'
    calls.add(call, [x, sizes[2:], f32([0.2, -0.3, 1.3, 0.8])], want)
    call = "image.crop_and_resize($0, $1, $2, crop_size=[9, 4], extrapolation_value=9f)"
    calls.add(call, [x, f32([[0.2, -0.3, 1.3, 0.8]]), np.int32([0])], want)
    large = np.array([[[[2**60 + 1, 3]]]])
    calls.add("dyn.nn.upsampling($0, $1, 3f)", [large, f32(2)], large.repeat(2, 2).repeat(3, 3))
    calls.check()


@values_of("image.grid_sample")
def test_grid_sample(calls):
    x, grid = calls.floats(2, 2, 4, 5), calls.floats(2, 3, 6, 2) * 1.5
    for method, padding in itertools.product(
        ["bilinear", "nearest", "bicubic"], ["zeros", "border", "reflection"]
    ):
        corners = (len(method) + len(padding)) % 2 == 0
        # Outside the image, ONNX Runtime clips a cubic sample's position where PyTorch and TVM clip its taps.
        points = np.clip(grid, -0.7, 0.7) if method == "bicubic" and padding != "zeros" else grid
        want = onnx("GridSample", x, points, mode=method, padding_mode=padding, align_corners=corners)
        call = (
            f'image.grid_sample($0, $1, method="{method}", padding_mode="{padding}", align_corners={corners})'
        )
        calls.add(call, [x, np.moveaxis(points, 3, 1)], want)
    calls.check()


@values_of("vision.roi_align vision.roi_pool")
def test_regions(calls):
    x, corners, images = (
        calls.floats(2, 3, 9, 8),
        f32([[0, 0, 14, 11], [3.3, 2, 20, 9], [5, 5, 5, 5]]),
        np.array([1, 0, 1]),
    )
    rois = np.column_stack([f32(images), corners])
    for ratio in [0, 2]:
        want = onnx(
            "RoiAlign",
            x,
            corners,
            images,
            opset=10,
            output_height=2,
            output_width=3,
            sampling_ratio=ratio,
            spatial_scale=0.5,
        )
        calls.add(
            f"vision.roi_align($0, $1, pooled_size=[2, 3], spatial_scale=0.5f, sample_ratio={ratio})",
            [x, rois],
            want,
        )
    want = onnx("RoiAlign", x, corners, images, output_height=2, output_width=3, spatial_scale=0.5)
    calls.add(
        "vision.roi_align($0, $1, pooled_size=[2, 3], spatial_scale=0.5f, aligned=True)", [x, rois], want
    )
    want = onnx("MaxRoiPool", x, rois, pooled_shape=[2, 3], spatial_scale=0.5)
    call = 'vision.roi_pool($0, $1, pooled_size=[2, 3], spatial_scale=0.5f, layout="NHWC")'
    calls.add(call, [relaid(x, "NCHW", "NHWC"), rois], relaid(want, "NCHW", "NHWC"))
    calls.check()


def detections(calls, images, classes, count):
    starts = calls.random.random((images, count, 2), "float32")
    boxes = np.concatenate([starts, starts + 0.3 + calls.random.random((images, count, 2), "float32") / 4], 2)
    return boxes, calls.random.random((images, classes, count), "float32")


def padded(rows, count, filler):
    return np.pad(rows, [(0, count - len(rows))] + [(0, 0)] * (rows.ndim - 1), constant_values=filler)


@values_of("vision.all_class_non_max_suppression vision.regular_non_max_suppression")
def test_suppression_within_classes(calls):
    boxes, scores = detections(calls, 2, 3, 40)
    kept = onnx("NonMaxSuppression", boxes, scores, np.array([9]), f32([0.25]), f32([0.2]))
    call = "vision.all_class_non_max_suppression($0, $1, 9, 0.25f, 0.2f)"
    calls.add(call, [boxes, scores], [padded(kept, 240, 0), np.array([len(kept)])], dynamic=(1,))

    calls.add(call.replace("0.2f", "2f"), [boxes, scores], [np.zeros((240, 3), "int64"), np.array([0])])

    first = kept[(kept[:, 0] == 0) & (kept[:, 1] > 0)]
    best = first[np.argsort(-scores[0, first[:, 1], first[:, 2]])]
    want = [boxes[0, best[:, 2]], f32(best[:, 1] - 1), scores[0, best[:, 1], best[:, 2]]]
    call = """vision.regular_non_max_suppression($0, $1, max_detections_per_class=9, max_detections=20, num_classes=2,
              iou_threshold=0.25f, score_threshold=0.2f)"""
    calls.add(
        call,
        [boxes[:1], scores[:1].swapaxes(1, 2)],
        [*(padded(rows, 20, 0)[None] for rows in want), np.int32([len(best)])],
    )
    calls.check()


@values_of("vision.get_valid_counts vision.non_max_suppression")
def test_suppression_of_one_list(calls):
    boxes, scores = detections(calls, 1, 1, 30)
    data = np.concatenate(
        [np.arange(30, dtype="float32").reshape(1, 30, 1) % 2, scores.swapaxes(1, 2), boxes], 2
    )

    def survivors(scores):
        return onnx("NonMaxSuppression", boxes, scores, np.array([30]), f32([0.25]), f32([0.2]))[:, 2]

    call = """(let %v = vision.get_valid_counts($0, 0.2f);
              vision.non_max_suppression(%v.1, %v.0, %v.2, -1, 0.25f, {}))"""
    kept = survivors(scores).astype("int32")
    calls.add(
        call.format("force_suppress=True"), [data], [padded(kept, 30, -1)[None], np.int32([[len(kept)]])]
    )
    kept = survivors(np.concatenate([scores * (data[..., 0] == label) for label in (0, 1)], 1))
    rows = data[0, kept[np.argsort(-scores[0, 0, kept])]]
    calls.add(call.format("return_indices=False, invalid_to_bottom=True"), [data], padded(rows, 30, -1)[None])
    calls.check()


@values_of("vision.multibox_prior vision.multibox_transform_loc")
def test_anchors(calls):
    halves = f32([[0.125, 0.25], [0.05, 0.1], [0.25, 0.125]])
    centres = f32([[0.25, 0.5], [0.75, 0.5]])[:, None]
    anchors = np.concatenate([centres - halves, centres + halves], 2).reshape(1, 6, 4)
    calls.add(
        "vision.multibox_prior($0, sizes=[0.5f, 0.2f], ratios=[1f, 4f])", [calls.floats(1, 3, 1, 2)], anchors
    )
    scores = np.zeros((1, 3, 6), "float32")
    scores[0, 2, 1], scores[0, 1, 4] = 0.9, 0.6
    rows = f32([[1, 0.9, *anchors[0, 1]], [0, 0.6, *anchors[0, 4]]])
    arrays = [scores, np.zeros((1, 24), "float32"), anchors]
    calls.add("vision.multibox_transform_loc($0, $1, $2)", arrays, [padded(rows, 6, -1)[None], np.int32([2])])
    calls.check()


@values_of("image.resize1d image.resize3d nn.upsampling nn.upsampling3d dyn.nn.upsampling3d")
def test_resizing_in_other_ranks(calls):
    line, image, volume = calls.floats(1, 2, 7), calls.floats(1, 2, 3, 5), calls.floats(1, 2, 3, 4, 5)
    for x, size in [(line, [17]), (volume, [5, 3, 7])]:
        want = onnx("Resize", x, None, None, np.array([1, 2, *size]), mode="linear")
        calls.add(f"image.resize{len(size)}d($0, size={size})", [x], want)
    corners = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    want = onnx("Resize", image, None, f32([1, 1, 2, 3]), **corners)
    calls.add(
        'nn.upsampling($0, scale_h=2f, scale_w=3f, method="bilinear", align_corners=True)', [image], want
    )
    want = onnx("Resize", volume, None, f32([1, 1, 2, 1, 3]), mode="linear")
    calls.add('nn.upsampling3d($0, scale_d=2f, scale_h=1f, scale_w=3f, method="trilinear")', [volume], want)
    calls.add('dyn.nn.upsampling3d($0, $1, 1f, 3f, method="trilinear")', [volume, f32(2)], want)
    calls.check()


@values_of("image.affine_grid")
def test_affine_grid(calls):
    maps = calls.floats(2, 2, 3)
    want = onnx("AffineGrid", maps, np.array([2, 1, 4, 5]), align_corners=1, opset=20)
    calls.add("image.affine_grid($0, target_shape=[4, 5])", [maps], np.moveaxis(want, 3, 1))
    calls.check()


@values_of("vision.proposal")
def test_proposals(calls):
    # Three cells in a row, each with one anchor of 16 by 16 pixels. The first grows to twice its size and is
    # clipped, the second moves onto the third and loses to it, and the third stays.
    scores = f32([[0, 0, 0], [0.5, 0.7, 0.9]]).reshape(1, 2, 1, 3)
    offsets = f32([[0, 0, np.log(2), np.log(2)], [0.9375, 0, 0, 0], [0, 0, 0, 0]]).T.reshape(1, 4, 1, 3)
    best, second = [0, 32, 0, 47, 15], [0, 0, 0, 23, 19]
    call = "vision.proposal($0, $1, $2, scales=[1f], ratios=[1f], rpn_post_nms_top_n=3, rpn_min_size=4)"
    calls.add(call, [scores, offsets, f32([[20, 48, 1]])], f32([best, second, best]))
    calls.check()
