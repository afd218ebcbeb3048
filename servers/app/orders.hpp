#pragma once

#include "servers/app/order_store.hpp"
#include "servers/service.hpp"

namespace layerbench::servers::app {

/// POST /orders
Reply create_order(OrderStore& store, Exchange& exchange);

/// GET /orders/{id}
Reply fetch_order(const OrderStore& store, Exchange& exchange);

}  // namespace layerbench::servers::app
