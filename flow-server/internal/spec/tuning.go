package spec

import (
	"math"
	"regexp"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/place"
)

// This file lists the keys that tune a cluster. The model has no use for them, but flow_server refuses a bad value.
// Types and ranges are those of August 2026. A later key is listed with what is known of it, and as optional.

// The types that several tables share.
var (
	fraction      = place.Between(0.0, 1.0)
	percentage    = place.Between(0.0, 100.0)
	atLeastMilli  = place.AtLeast(time.Millisecond)
	optionalText  = place.Optional(place.Text)
	optionalFlag  = place.Optional(place.Flag)
	optionalInt   = place.Optional(place.Int)
	optionalFloat = place.Optional(place.Float)
	optionalMap   = place.Optional(place.Map)
	optionalSpan  = place.Optional(place.Duration)
)

var specTuning = place.Keys{
	"binary_version":           place.Text,
	"binary_checksum":          place.Text,
	"validate_binary_version":  place.Flag,
	"validate_binary_checksum": place.Flag,
	"failure_handler":          optionalMap,
}

var computationTuning = place.Keys{
	"distribution_ordering": place.Enum(1, "strict", "relaxed"),
	"worker_group":          place.Text,
	"heavy_hitters": place.Struct(place.Keys{
		"window":    place.Duration,
		"threshold": place.Both(place.Above(0), place.Below(1)),
		"limit":     place.AtLeast[int64](0),
	}),
	"pivot_finder": place.Struct(place.Keys{
		"part_count":  place.AtLeast[int64](0),
		"window_size": place.PositiveInt64,
	}),
	"timer_page_size":        place.Anything,
	"process_function_graph": place.Anything,
}

// parameterTuning is for the static parameters of every stock class.
var parameterTuning = place.Keys{
	"weight_multiplier":              place.Above(0),
	"interrupting_weight_multiplier": place.Above(0),
	"key_count_partitioning": place.Optional(place.Struct(place.Keys{
		"enable":                 optionalFlag,
		"max_keys_per_partition": place.Optional(place.Size),
	})),
}

var generatorTuning = place.Keys{
	"unavailable_partition_groups": place.Struct(place.Keys{"max_unavailable_groups": place.Int, "min_available_groups": place.Int}),
	"late_data_partitions":         place.Struct(place.Keys{"value": percentage, "delay": place.Duration}),
}

var dynamicSpecTuning = place.Keys{
	"target_state":                  place.Enum(0, "unknown", "stopped", "paused", "working", "draining", "pausing", "completed"),
	"throttlers":                    place.Named("throttler", readThrottler),
	"job_manager":                   place.Struct(jobManager, place.Keys{"worker_group_override": place.Named("worker group", place.Struct(jobManager))}),
	"job_tracker":                   place.Struct(jobTracker),
	"message_distributor":           place.Struct(messageDistributor),
	"controller_connector":          place.Struct(controllerConnector),
	"singletons":                    place.Map,
	"enable_mermaid_graph_describe": place.Flag,
	"enable_united_stream_metrics":  optionalFlag,
	"flow_view_cache_codec":         readCodec,
}

// readThrottler leaves other keys alone, since later versions declare quota classes under one that we do not know.
func readThrottler(p *place.Place) {
	p.Map()
	p.AllowKeys(place.Keys{
		"limit":          optionalFloat,
		"period":         atLeastMilli,
		"request_period": atLeastMilli,
		"rpc_timeout":    place.Duration,
		"retrying_channel": place.Struct(place.Keys{
			"retry_attempts":                    place.PositiveInt,
			"retry_backoff":                     readBackoff,
			"retry_backoff_time":                place.Duration,
			"retry_timeout":                     optionalSpan,
			"enable_exponential_retry_backoffs": place.Flag,
		}),
	})
}

var jobManager = place.Keys{
	"balancer_type":                       place.Enum(0, "greedy", "cpu_aware", "resource_queue"),
	"use_cpu_aware_balancer":              optionalFlag,
	"disable_even_load_gate":              optionalFlag,
	"async_balancing":                     place.Flag,
	"graceful_move":                       place.Flag,
	"rebalance_delay_after_pipeline_sync": place.Duration,
	"rebalance_action_min_time":           place.Duration,
	"rebalance_action_max_time":           place.Duration,
	"rebalance_sync_period":               place.Duration,
	"rebalance_target_deviation":          place.Float,
	"rebalance_hot_mode_coeff":            place.Float,
	"rebalance_count_exceeded_allowed":    place.Float,
	"rebalance_min_cpu_spread":            place.Float,
	"rebalance_min_cpu_ratio":             place.AtLeast(1.0),
	"zero_queue_latency":                  place.Duration,
	"planning_horizon":                    place.Duration,
	"minimum_worker_count":                place.Uint64,
	"lost_job_timeout":                    place.Duration,
	"faulty_address_window":               place.Duration,
	"faulty_address_attempts":             place.Uint64,
}

var jobTracker = place.Keys{
	"job_control_threads":  place.Int,
	"job_threads":          optionalInt,
	"buffer_state_manager": place.Struct(bufferManager),
	"state_cache":          place.Struct(place.Keys{"compressed_cache_weight": place.Size, "uncompressed_cache_weight": place.Size}),
	"load_throughput_throttler": place.Struct(place.Keys{
		"limit":            place.Optional(place.AtLeast(0.0)),
		"period":           place.Duration,
		"alpha":            place.Float,
		"initial_row_size": place.Float,
		"initial_key_size": place.Float,
	}),
}

var bufferManager = place.Keys{
	"manage_period":                 place.PositiveDuration,
	"demand_window":                 place.Duration,
	"warmup_refresh_period":         place.PositiveDuration,
	"epoch_cycle_window_samples":    place.Between(1, 256),
	"max_rate_estimator_buckets":    place.Between(1, 256),
	"input_buffer":                  place.Struct(buffer),
	"output_buffer":                 place.Struct(buffer),
	"enable_v2":                     place.Flag,
	"v2_use_offered_rate":           place.Flag,
	"v2_floor":                      place.PositiveSize,
	"v2_gain_epochs":                place.Above(1),
	"v2_headroom_growth_factor":     place.Above(1),
	"v2_high_utilization_threshold": fraction,
	"v2_publish_threshold":          fraction,
}

var buffer = place.Keys{
	"fair_share_pool":                        place.Size,
	"worker_group_fair_share_pool_overrides": place.Named("worker group", place.Size),
	"job_guarantee":                          place.Size,
	"job_limit":                              place.Size,
	"job_overrides":                          place.Named("computation", place.Named("stream", place.Size)),
	"max_duration":                           place.PositiveDuration,
}

var messageDistributor = place.Keys{
	"send_queue_max_rows_per_batch":  place.Size,
	"send_queue_max_bytes_per_batch": place.Size,
	"send_queue_batch_duration":      place.Duration,
	"push_messages_timeout":          place.Duration,
	"hung_task_threshold":            place.Duration,
	"compression_codec":              readCodec,
	"thread_count":                   place.PositiveInt,
	"max_processed_batch_size":       place.PositiveInt64,
}

var controllerConnector = place.Keys{
	"controller_wait_timeout":              place.Duration,
	"controller_discover_period":           place.Duration,
	"controller_heartbeat_period":          place.Duration,
	"controller_heartbeat_rpc_timeout":     place.Duration,
	"controller_heartbeat_failure_backoff": place.Duration,
	"controller_handshake_rpc_timeout":     place.Duration,
	"controller_handshake_failure_backoff": place.Duration,
	"orchid_update_period":                 place.Duration,
}

// dynamicTuning is for the dynamic spec of a computation.
var dynamicTuning = place.Keys{
	"draining":                       place.Flag,
	"empty_batch_backoff":            place.Duration,
	"lease_check_period":             place.Duration,
	"blocked_time_window":            place.Duration,
	"stale_input_boost_age":          optionalSpan,
	"timer_store_byte_size_limit":    place.Size,
	"output_store_count_limit":       place.Size,
	"output_store_byte_size_limit":   place.Size,
	"input_rows_throttler_id":        optionalText,
	"input_rows_throttler_class_id":  optionalText,
	"input_bytes_throttler_id":       optionalText,
	"input_bytes_throttler_class_id": optionalText,
	"processing_function_parameters": place.Map,
	"async_processors":               place.Anything,
	"source_read_delay_estimator":    place.Anything,
	"external_state_managers":        place.Named("state manager", place.Struct(place.Keys{"parameters": place.Map})),
	"external_state_joiners":         place.Named("joiner", place.Struct(place.Keys{"parameters": readJoinerTuning})),
	"state_joiners":                  place.Named("state joiner", place.Struct(place.Keys{"cache": joinerCache})),
	"input_store":                    place.Struct(),
	"timer_store":                    place.Struct(place.Keys{"table_request": tableRequest}),
	"output_store": place.Struct(place.Keys{
		"table_request":           tableRequest,
		"compression_codec":       readCodec,
		"max_chunk_message_count": func(p *place.Place) { p.SizeWithin(1, 1, 1<<20) },
	}),
	"state_manager": place.Struct(place.Keys{
		"table_request":    tableRequest,
		"format":           stateFormat,
		"format_overrides": place.Named("state", stateFormat),
	}),
	"retryable_request": place.Struct(place.Keys{
		"timeout":            place.Duration,
		"min_inner_timeout":  place.Duration,
		"lease_check_period": place.Duration,
		"backoff":            readBackoff,
	}),
	"tracer": place.Struct(place.Keys{
		"epochs_in_trace_context":              place.PositiveInt,
		"trace_probability":                    fraction,
		"trace_probability_partition_override": place.Named("partition", fraction),
		"wall_time_half_decay_period":          atLeastMilli,
	}),
}

var (
	joinerCache  = place.Struct(place.Keys{"ttl": place.Duration})
	tableRequest = place.Struct(place.Keys{"select_min_limit": place.Size, "select_max_limit": place.Size, "select_limit_multiplier": place.Int64})
	stateFormat  = place.Struct(place.Keys{
		"compress":           place.Flag,
		"recode_probability": place.Float,
		"compression":        readCodec,
		"patch_compression":  readCodec,
		"delta":              place.Enum(0, "none", "x_delta"),
	})
)

// readJoinerTuning leaves other keys alone, since they depend on the joiner's class.
func readJoinerTuning(p *place.Place) {
	p.Map()
	p.AllowKeys(place.Keys{"cache": joinerCache, "read_attempts": place.PositiveInt, "unavailable_source_backoff": place.Duration})
}

// partitionTuning holds the worker's keys among a computation's dynamic parameters.
var partitionTuning = place.Keys{
	"desired_partition_count":                       optionalInt,
	"min_partition_count":                           optionalInt,
	"max_partition_count":                           optionalInt,
	"max_read_window":                               place.Duration,
	"sink_channel_multiplier":                       optionalInt,
	"allowed_partition_count_deviation":             place.Optional(place.Between(1.01, 100)),
	"partition_count_double_delay":                  optionalSpan,
	"partition_count_half_delay":                    optionalSpan,
	"desired_average_partition_cpu_load":            optionalFloat,
	"desired_average_partition_memory_used":         optionalFloat,
	"desired_average_partition_timer_count":         optionalFloat,
	"desired_average_partition_messages_per_second": optionalFloat,
	"desired_average_partition_bytes_per_second":    optionalFloat,
	"throughput_warmup_period":                      optionalSpan,
	"throughput_max_exploration_factor":             optionalFloat,
	"key_count_partitioning":                        place.Optional(place.Struct(place.Keys{"key_retention_period": optionalSpan, "rebalance_period": optionalSpan})),
}

var visitorTuning = place.Keys{
	"buffer_row_limit":            place.PositiveSize,
	"max_scan_rows_per_iteration": place.PositiveSize,
	"background_fill_period":      place.PositiveDuration,
	"catchup_lag_threshold":       place.Duration,
	"catchup_speedup_multiplier":  place.Above(1),
}

// sourceTuning holds the dynamic parameters of each stock source, but for the one that all share.
var sourceTuning = map[string]place.Keys{
	QueueSource: {"pull_queue_timeout": place.Duration},
	RandomSource: {
		"partition_count":                      place.Int,
		"partition_message_count":              optionalInt,
		"message_size_mean":                    place.Int,
		"message_count_mean":                   place.Int,
		"message_key_range":                    place.Int,
		"reported_backlog_bytes_per_second":    optionalFloat,
		"reported_backlog_messages_per_second": optionalFloat,
	},
	StaticTableSource: {
		"desired_table_process_time":         place.Duration,
		"desired_partition_process_time":     place.Duration,
		"desired_partition_rows_per_second":  place.Float,
		"desired_partition_bytes_per_second": place.Float,
		"throttler_period":                   place.Duration,
		"read_timeout":                       place.Duration,
		"max_rows_per_second":                place.Float,
		"max_bytes_per_second":               place.Float,
		"max_partition_count":                place.Size,
		"min_event_timestamp":                place.Optional(place.Uint64),
		"max_event_timestamp":                place.Optional(place.Uint64),
		"allow_v1_migration":                 optionalFlag,
		"restart_instant":                    place.Anything,
	},
}

// sinkTuning holds the dynamic parameters of the stock sinks whose keys are all known.
var sinkTuning = map[string]place.Keys{
	SyncTableSink: {},
	SyncQueueSink: {"flow_queue_meta_heartbeat_period": place.Duration},
	AsyncQueueSink: {
		"flow_queue_meta_heartbeat_period": place.Duration,
		"write_period":                     place.Duration,
		"backoff_duration":                 place.Duration,
		"max_rows_per_write":               place.Int64,
		"max_bytes_per_write":              place.Int64,
		"at_most_once_strategy":            place.Struct(place.Keys{"suspend_destruction_duration": place.Duration, "total_queue_bytes_limit": place.Size}),
	},
}

// codecName matches the compression codecs: in snake case, as C++ literals, and under their old names.
var codecName = regexp.MustCompile(`^([Nn]one|[Ss]nappy|[Ll]z4|lz4_high_compression|Lz4HighCompression|[Bb]rotli_([1-9]|1[01])|` +
	`([Zz]lib|[Bb]zip2)_[1-9]|[Zz]std_([1-9]|1\d|2[01])|[Ll]zma_\d|(zstd_fast|ZstdFast)_[1-7]|` +
	`[Zz]lib[69]|[Zz]std|[Bb]rotli[358]|gzip_normal|GzipNormal|gzip_best_compression|GzipBestCompression|quick_lz|QuickLz)$`)

func readCodec(p *place.Place) {
	const lastNumber = 72
	if p.Node != nil && p.Node.Kind == yson.KindInt {
		place.Within(p, 0, 0, lastNumber)
	} else if name := p.Text("none"); !codecName.MatchString(name) {
		p.Refusef("%s must name a compression codec, such as none, lz4 or zstd_6, not %s", p.Key, p)
	}
}

func readBackoff(p *place.Place) {
	place.Struct(place.Keys{
		"invocation_count":   place.Int,
		"retry_count":        place.Int,
		"min_backoff":        place.Duration,
		"max_backoff":        place.Duration,
		"backoff_multiplier": place.AtLeast(1.0),
		"backoff_jitter":     place.Float,
	})(p)
	// The default of an absent bound depends on the owner.
	least, most := p.At("min_backoff"), p.At("max_backoff")
	if least.Duration(0) > most.Duration(math.MaxInt64) {
		least.Errorf("min_backoff %s is above max_backoff %s", least, most)
	}
}
