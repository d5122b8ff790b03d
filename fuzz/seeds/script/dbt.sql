{{ config(materialized='table') }} {# note #} select {{ dbt_utils.star(from=ref('a')) }}, '{{ var("v", 1) }}' from {{ ref('a') }}
{% if is_incremental() %} where k > (select max(k) from {{ this }}) {% else %} where v = $v {% endif %} {{ dbt_utils.group_by(1) }}
