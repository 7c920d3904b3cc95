#include "formats/tvm/operator_table.h"

#include <algorithm>
#include <unordered_map>

namespace baton::tvm {
namespace {

// Each entry is `OPERATORS : ATTRIBUTES ;`. An attribute that ends in `!` has no default. A class's name
// comes first where the operators were registered without it. `hardswish` and `scatter` are left out, since
// TVM knows their names but nothing else of them.
constexpr std::string_view kTable = R"(
abs acos acosh add adv_index annotation.bitpack_end annotation.bitpack_start annotation.cast_hint
  annotation.checkpoint annotation.stop_fusion annotation.with_funcid argwhere asin asinh atan atanh
  bitwise_and bitwise_not bitwise_or bitwise_xor broadcast_to_like cast_like ceil collapse_sum_like copy cos
  cosh divide dyn.sparse_to_dense equal erf exp fast_erf fast_exp fast_tanh floor floor_divide floor_mod
  full_like greater greater_equal invert_permutation isfinite isinf isnan left_shift less less_equal log
  log10 log2 logical_and logical_not logical_or logical_xor maximum memory.kill minimum mod multiply
  negative nn.batch_flatten nn.cross_entropy nn.cross_entropy_with_logits nn.relu nn.sparse_add not_equal
  ones_like power qnn.abs qnn.erf qnn.exp qnn.hardswish qnn.log qnn.rsqrt qnn.sigmoid qnn.sqrt qnn.tanh
  random.threefry_split right_shift round rsqrt sigmoid sign sin sinh sparse_fill_empty_rows sparse_reshape
  sqrt strided_set subtract tan tanh trunc trunc_divide trunc_mod unravel_index where zeros_like : ;
all any max mean min prod sum : axis keepdims exclude ;
annotation.compiler_begin annotation.compiler_end : CompilerAttrs compiler! ;
arange : start! stop! step! dtype! ;
argmax argmin : axis keepdims select_last_index exclude ;
argsort sort : axis is_ascend dtype ;
auto_scheduler_layout_transform : src_layout! dst_layout! ;
broadcast_to dyn.broadcast_to dyn.full dyn.ones dyn.zeros full ones zeros : shape! dtype ;
collapse_sum_to : InitOpAttrs shape! dtype ;
call_lowered : metadata ;
cast reinterpret : dtype! ;
clip : a_min! a_max! ;
concatenate qnn.concatenate : axis ;
contrib_reverse_reshape dyn.reshape reshape : newshape! allowzero ;
cumprod cumsum : ScanopAttrs axis dtype exclusive ;
debug : debug_func! ;
device_copy : src_virtual_device! dst_virtual_device! ;
dft : DFTAttrs inverse ;
dyn.expand_dims : DynExpandDimsAttrs num_newaxis ;
dyn.image.resize2d image.resize2d : size roi layout method coordinate_transformation_mode rounding_method
  cubic_alpha cubic_exclude extrapolation_value out_dtype ;
dyn.nn.pad nn.pad : pad_width! pad_mode ;
dyn.nn.upsampling nn.upsampling : scale_h! scale_w! layout method align_corners ;
dyn.nn.upsampling3d nn.upsampling3d : scale_d! scale_h! scale_w! layout method
  coordinate_transformation_mode ;
dyn.one_hot one_hot : depth axis dtype ;
dyn.squeeze squeeze : axis ;
dyn.strided_slice strided_slice : begin! end! strides! slice_mode axes! ;
dyn.tile tile : reps! ;
dyn.topk topk : k! axis ret_type is_ascend dtype ;
einsum : equation! ;
expand_dims : axis! num_newaxis ;
fixed_point_multiply : multiplier! shift! ;
fixed_point_multiply_per_axis : is_lshift_required is_rshift_required axes! ;
gather : axis ;
gather_nd : batch_dims index_rank ;
image.affine_grid : target_shape! ;
image.crop_and_resize : crop_size layout method extrapolation_value out_dtype ;
image.dilation2d : strides padding dilations data_layout kernel_layout out_dtype ;
image.grid_sample : method layout padding_mode align_corners ;
image.resize1d : size roi layout method coordinate_transformation_mode rounding_method cubic_alpha
  cubic_exclude extrapolation_value out_dtype ;
image.resize3d : size roi layout method coordinate_transformation_mode rounding_method cubic_alpha
  cubic_exclude extrapolation_value out_dtype ;
layout_transform : src_layout! dst_layout! ;
matrix_set_diag : k1 k2 super_diag_right_align sub_diag_right_align ;
memory.alloc_storage : dtype virtual_device! ;
memory.alloc_tensor : dtype const_shape! assert_shape! ;
meshgrid : indexing ;
meta_schedule_layout_transform : index_map! ;
ndarray_size : dtype ;
nn.adaptive_avg_pool1d nn.adaptive_max_pool1d : output_size layout out_layout ;
nn.adaptive_avg_pool2d nn.adaptive_max_pool2d : output_size layout out_layout ;
nn.adaptive_avg_pool3d nn.adaptive_max_pool3d : output_size layout out_layout ;
nn.avg_pool1d : pool_size! strides dilation padding layout out_layout ceil_mode count_include_pad ;
nn.avg_pool2d nn.avg_pool2d_grad qnn.avg_pool2d : pool_size! strides dilation padding layout out_layout
  ceil_mode count_include_pad ;
nn.avg_pool3d : pool_size! strides dilation padding layout out_layout ceil_mode count_include_pad ;
nn.batch_matmul qnn.batch_matmul : out_dtype transpose_a transpose_b ;
nn.batch_norm : axis epsilon center scale ;
nn.batch_to_space_nd : block_shape crops! ;
nn.bias_add : axis ;
nn.bitpack : bits pack_axis bit_axis pack_type name ;
nn.bitserial_conv2d : strides padding kernel_size channels activation_bits weight_bits data_layout
  kernel_layout pack_dtype out_dtype unipolar ;
nn.bitserial_dense : units! data_bits weight_bits pack_dtype out_dtype unipolar ;
nn.contrib_conv2d_NCHWc nn.contrib_conv2d_gemm_without_weight_transform nn.contrib_depthwise_conv2d_NCHWc
  nn.conv2d nn.conv2d_backward_weight qnn.conv2d : strides padding dilation groups channels kernel_size
  data_layout kernel_layout out_layout out_dtype ;
nn.contrib_conv2d_gemm_weight_transform : tile_N! tile_K! ;
nn.contrib_conv2d_winograd_nnpack_weight_transform : convolution_algorithm! out_dtype ;
nn.contrib_conv2d_winograd_weight_transform nn.contrib_conv3d_winograd_weight_transform : tile_size! ;
nn.contrib_conv2d_winograd_without_weight_transform : tile_size! strides padding dilation groups channels
  kernel_size data_layout kernel_layout out_layout out_dtype ;
nn.contrib_conv3d_winograd_without_weight_transform : tile_size! strides padding dilation groups channels
  kernel_size data_layout kernel_layout out_layout out_dtype ;
nn.contrib_dense_pack nn.dense qnn.dense : units! out_dtype ;
nn.conv1d : strides padding dilation groups channels kernel_size data_layout kernel_layout out_layout
  out_dtype ;
nn.conv1d_transpose : channels kernel_size strides output_padding padding dilation groups data_layout
  kernel_layout out_layout out_dtype ;
nn.conv2d_transpose qnn.conv2d_transpose : channels kernel_size strides output_padding padding dilation
  groups data_layout kernel_layout out_layout out_dtype ;
nn.conv3d : strides padding dilation groups channels kernel_size data_layout kernel_layout out_layout
  out_dtype ;
nn.conv3d_transpose : channels kernel_size strides output_padding padding dilation groups data_layout
  kernel_layout out_layout out_dtype ;
nn.correlation : kernel_size max_displacement stride1 stride2 padding is_multiply layout ;
nn.deformable_conv2d : strides padding dilation deformable_groups groups channels kernel_size data_layout
  kernel_layout out_layout out_dtype ;
nn.depth_to_space nn.space_to_depth : block_size layout mode ;
nn.dilate : DilateAttrs strides dilation_value ;
nn.dropout : rate ;
nn.fast_softmax nn.log_softmax nn.softmax qnn.softmax : axis ;
nn.fifo_buffer : axis ;
nn.global_avg_pool2d nn.global_max_pool2d : layout out_layout ;
nn.group_norm : num_groups axis epsilon center scale ;
nn.instance_norm : axis epsilon center scale ;
nn.internal.sparse_dense_padded nn.sparse_dense : sparse_lhs ;
nn.l2_normalize : eps! axis! ;
nn.layer_norm : axis epsilon center scale ;
nn.leaky_relu qnn.leaky_relu : alpha ;
nn.lrn : size axis bias alpha beta ;
nn.matmul : units! out_dtype transpose_a transpose_b ;
nn.max_pool1d : pool_size! strides dilation padding layout out_layout ceil_mode ;
nn.max_pool2d nn.max_pool2d_grad : pool_size! strides dilation padding layout out_layout ceil_mode ;
nn.max_pool3d : pool_size! strides dilation padding layout out_layout ceil_mode ;
nn.mirror_pad : mode pad_width! ;
nn.nll_loss : reduction ignore_index! ;
nn.prelu : axis ;
nn.space_to_batch_nd : block_shape paddings! pad_value ;
nn.sparse_conv2d : layout kernel_size ;
nn.sparse_transpose : ;
on_device : virtual_device constrain_result constrain_body ;
qnn.add qnn.mul qnn.subtract : lhs_axis rhs_axis ;
qnn.contrib_dense_pack : units! out_dtype weight_layout ;
qnn.dequantize qnn.simulated_dequantize : out_dtype! axis ;
qnn.quantize : out_dtype! axis ;
qnn.requantize : axis rounding compute_dtype out_dtype ;
qnn.simulated_quantize relay.op.annotation.simulated_quantize : axis ;
random.multinomial : num_samples ;
random.normal : out_shape! out_dtype ;
random.threefry_generate : out_shape! ;
random.uniform : out_shape! out_dtype ;
repeat : repeats! axis ;
reshape_like : lhs_begin lhs_end rhs_begin rhs_end ;
reverse : axis ;
reverse_sequence : seq_axis batch_axis ;
scatter_elements : ScatterElementsAttrs axis reduction ;
scatter_nd : ScatterNDAttrs mode ;
searchsorted : right dtype ;
sequence_mask : mask_value axis ;
shape_of vm.shape_of : dtype ;
slice_like : axes! ;
sliding_window : axis! window_shape! strides! ;
sparse_to_dense : output_shape! ;
split : indices_or_sections! axis ;
stack : axis ;
stft : StftAttrs n_fft hop_length win_length normalized onesided ;
take : batch_dims axis mode ;
transpose : axes! ;
trilu : TriluAttrs upper ;
unique : UniqueAttrs sorted return_counts ;
variance : axis keepdims exclude unbiased ;
vision.all_class_non_max_suppression : AllClassNonMaximumSuppressionAttrs output_format ;
vision.get_valid_counts : GetValidCountsAttrs score_threshold! id_index score_index ;
vision.multibox_prior : sizes ratios steps offsets clip ;
vision.multibox_transform_loc : clip threshold variances keep_background ;
vision.non_max_suppression : NonMaximumSuppressionAttrs force_suppress top_k coord_start score_index
  id_index return_indices invalid_to_bottom ;
vision.proposal : ProposalAttrs scales ratios feature_stride threshold rpn_pre_nms_top_n rpn_post_nms_top_n
  rpn_min_size iou_loss ;
vision.regular_non_max_suppression : RegularNonMaximumSuppressionAttrs max_detections_per_class!
  max_detections! num_classes! iou_threshold! score_threshold! ;
vision.roi_align : ROIAlignAttrs pooled_size! spatial_scale! sample_ratio layout mode ;
vision.roi_pool : ROIPoolAttrs pooled_size! spatial_scale! layout ;
vision.yolo_reorg : stride ;
vm.invoke_tvm_op : ;
vm.reshape_tensor : newshape! ;
)";

// Those that have a shape function, or that TVM replaces before it needs one. Each has a space on either
// side.
constexpr std::string_view kWithShapeFunction =
    " add adv_index all arange argmax argmin argsort argwhere bitwise_and bitwise_not bitwise_or "
    " bitwise_xor broadcast_to broadcast_to_like cast cast_like ceil clip concatenate copy cumprod cumsum "
    " device_copy divide equal exp expand_dims fast_erf fast_exp fast_tanh floor floor_divide floor_mod "
    " full full_like gather gather_nd greater greater_equal image.affine_grid image.crop_and_resize "
    " image.grid_sample image.resize1d image.resize2d invert_permutation layout_transform left_shift less "
    " less_equal log log2 logical_and logical_not logical_or logical_xor max maximum mean min minimum mod "
    " multiply negative nn.avg_pool2d nn.batch_flatten nn.batch_matmul nn.batch_norm nn.bias_add "
    " nn.contrib_conv2d_NCHWc nn.contrib_dense_pack nn.conv1d nn.conv1d_transpose nn.conv2d "
    " nn.conv2d_transpose nn.conv3d nn.dense nn.dilate nn.dropout nn.fast_softmax nn.global_avg_pool2d "
    " nn.global_max_pool2d nn.group_norm nn.instance_norm nn.l2_normalize nn.layer_norm nn.leaky_relu "
    " nn.matmul nn.max_pool2d nn.mirror_pad nn.pad nn.prelu nn.relu nn.softmax not_equal on_device one_hot "
    " ones ones_like power prod repeat reshape reshape_like right_shift round rsqrt scatter_elements "
    " scatter_nd searchsorted sigmoid sort sparse_fill_empty_rows sparse_reshape split sqrt squeeze stack "
    " stft strided_slice subtract sum take tan tanh tile topk transpose trunc_divide trunc_mod unique "
    " variance vision.all_class_non_max_suppression vision.get_valid_counts vision.non_max_suppression "
    " vision.regular_non_max_suppression vision.roi_align where zeros zeros_like ";

std::unordered_map<std::string_view, Operator> readTable() {
  std::unordered_map<std::string_view, Operator> operators;
  std::vector<std::string_view> names;
  Operator entry;
  bool isPastNames = false;
  for (size_t at = kTable.find_first_not_of(" \n"); at != std::string_view::npos;) {
    const size_t end = kTable.find_first_of(" \n", at);
    const std::string_view word = kTable.substr(at, end - at);
    at = kTable.find_first_not_of(" \n", end);
    if (word == ";") {
      for (const std::string_view name : names) operators[name] = entry;
      names.clear();
      entry = {};
      isPastNames = false;
    } else if (word == ":") {
      isPastNames = true;
    } else if (!isPastNames) {
      names.push_back(word);
    } else if (word.ends_with("Attrs")) {
      entry.classToName = "relay.attrs." + std::string(word);
    } else {
      const bool isRequired = word.ends_with('!');
      entry.attributes.push_back({word.substr(0, word.size() - isRequired), isRequired});
    }
  }
  return operators;
}

}  // namespace

bool Operator::has(std::string_view attribute) const {
  return std::ranges::find(attributes, attribute, &Attribute::name) != attributes.end();
}

bool hasShapeFunction(std::string_view name) {
  return name.starts_with("dyn.") || name.starts_with("qnn.") || name.starts_with("annotation.") ||
         kWithShapeFunction.find(' ' + std::string(name) + ' ') != std::string_view::npos;
}

const Operator* findOperator(std::string_view name) {
  static const std::unordered_map<std::string_view, Operator> kOperators = readTable();
  const auto found = kOperators.find(name);
  return found == kOperators.end() ? nullptr : &found->second;
}

}  // namespace baton::tvm
